/** The panel that chooses and loads a model. */

import type { Background } from "../../background/client";
import { bar, button, card, chips, filePicker, hint } from "../../ui/controls";
import { box, h } from "../../ui/dom";
import { failure } from "../../ui/notice";
import { metric } from "../../ui/numbers";
import { MODEL, NEEDED, forget, isCached } from "./files";
import { QUANTIZATIONS, type Quantization } from "./quantization";

export interface Loader {
  readonly element: HTMLElement;
  /** Loads the last model again. */
  readonly reload: () => void;
}

/** `setReady` hears whether there is a model to talk to. */
export function loader(background: Background, setReady: (isReady: boolean) => void): Loader {
  let quantization: Quantization = "original";
  let local: File[] | undefined;
  let loads = 0;
  const [progress, status] = [h("div"), h("p", { className: "hint", role: "status" })];

  const showCache = async (): Promise<void> => {
    remove.hidden = !(await isCached());
    download.textContent = remove.hidden ? "Download and load" : "Load from this browser";
  };
  const load = async (files: File[] | undefined): Promise<void> => {
    // A new Worker frees the last model.
    background.terminate();
    setReady(false);
    const [turn, chosen] = [++loads, quantization];
    [local, cancel.hidden, status.textContent] = [files, false, "Fetching the tokenizer…"];
    progress.replaceChildren(bar(0));
    let bytes: number | undefined, trouble: HTMLElement | undefined;
    try {
      bytes = await background.run("loadModel", { local, quantization }, ({ loaded, total }) => {
        progress.replaceChildren(bar(loaded / total), hint(`${metric(loaded, "B")} of ${metric(total, "B")}`));
        const stage = loaded < total ? "Loading the weights…" : "Preparing the weights…";
        if (status.textContent !== stage) status.textContent = stage;
      });
    } catch (error) {
      trouble = failure(error, reload);
    }
    if (turn !== loads) return;
    cancel.hidden = true;
    progress.replaceChildren(trouble ?? "");
    status.textContent =
      bytes === undefined ? "No model is loaded." : `Ready. The ${chosen} weights take ${metric(bytes, "B")}.`;
    setReady(bytes !== undefined);
    await showCache();
  };
  const reload = (): void => void load(local);

  const download = button("Download and load", () => void load(undefined), "primary");
  const cancel = button("Cancel", () => background.terminate());
  const remove = button("Remove the download", () => void forget().then(showCache), "quiet");
  cancel.hidden = remove.hidden = true;
  void showCache();
  const choose = (choice: Quantization): void => {
    quantization = choice;
    if (loads > 0) reload();
  };
  const element = card(
    "Model",
    h("a", { href: `https://huggingface.co/${MODEL}`, rel: "noreferrer" }, MODEL.replace(/.*\//, "")),
    hint("It comes from Hugging Face once, and this browser keeps it. It is a small model, so expect mistakes."),
    box(
      "stack tight",
      h("h3", {}, "Weights"),
      chips("Weights", Object.keys(QUANTIZATIONS) as Quantization[], quantization, choose),
    ),
    box("row", download, cancel, remove),
    box("stack tight", progress, status),
    box(
      "stack tight divided",
      box(
        "row",
        filePicker("Open local files", { multiple: true }, (files) => void load(files)),
      ),
      hint(`Any Llama model: ${NEEDED.join(", ")}.`),
    ),
  );
  return { element, reload };
}
