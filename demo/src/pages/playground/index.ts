/** The playground: an editor, its results, and the kernels behind them. */

import { Background } from "../../background/client";
import type { Page } from "../../page";
import { button, card, copyButton, field, heading, hint } from "../../ui/controls";
import { box, h } from "../../ui/dom";
import { failure, notice } from "../../ui/notice";
import { count, duration } from "../../ui/numbers";
import { Editor } from "./editor";
import { pack, unpack } from "./link";
import { kernelList, result } from "./results";
import type { Outcome } from "./run";

/** Each opens with its title. */
const EXAMPLES = Object.values(
  import.meta.glob<string>("./examples/*.js", { query: "?raw", import: "default", eager: true }),
)
  .map((source) => source.split("\n"))
  .map(([title = "", ...lines]) => ({ title: title.slice("// ".length), code: lines.join("\n") }));

/** What the visitor had written on leaving the page. */
let draft: string | undefined;

export async function show(page: Page): Promise<void> {
  const packed = page.query.get("code");
  const shared = packed === null ? undefined : await unpack(packed);
  if (page.signal.aborted) return;

  const background = page.own(new Background());
  const [results, kernels, frame] = [box("stack"), box("kernels"), box("editor")];
  const status = h("span", { className: "hint", role: "status" });
  const stop = button("Stop", () => background.terminate());
  let runs = 0;

  const present = ({ outputs, omitted, problem, milliseconds, kernels: profile }: Outcome): void => {
    results.replaceChildren(...outputs.map(result));
    if (omitted > 0) results.append(hint(`${count(omitted, "more value")} left out.`));
    if (problem) results.prepend(h("p", { className: "notice failure", role: "alert" }, problem.message));
    if (!results.firstChild) results.append(hint("The code showed nothing. Call show(tensor) to see a value."));
    kernels.replaceChildren(...kernelList(profile));
    editor.mark(problem);
    status.textContent = `${problem ? "Failed after" : "Ran in"} ${duration(milliseconds)}`;
  };
  const run = async (): Promise<void> => {
    if (!stop.disabled) background.terminate();
    const turn = ++runs;
    [stop.disabled, status.textContent] = [false, "Running…"];
    try {
      const outcome = await background.run("runCode", editor.code, () => undefined);
      if (outcome) present(outcome);
      else if (turn === runs) status.textContent = "Stopped";
    } catch (error) {
      status.textContent = "";
      results.replaceChildren(failure(error, start));
    }
    if (turn === runs) stop.disabled = true;
  };
  const start = (): void => page.attempt(run);
  stop.disabled = true;

  const examples = h("select", {}, ...EXAMPLES.map(({ title }) => h("option", {}, title)));
  examples.onchange = () => {
    editor.code = EXAMPLES[examples.selectedIndex]?.code ?? "";
    start();
  };
  const share = copyButton("Copy link", async () => {
    history.replaceState(null, "", `#/playground?code=${await pack(editor.code)}`);
    return location.href;
  });
  const toolbar = box("row", button("Run", start, "primary"), stop, share, field("Example", examples));
  page.root.append(
    heading("Playground", "Write array code, and see what it computes and which kernels it becomes."),
    box(
      "columns playground",
      box("card workbench", toolbar, frame, box("row spread", hint("Ctrl or ⌘ and Enter runs the code."), status)),
      box("stack", card("Results", results), card("Kernels", kernels)),
    ),
  );
  const editor = page.own(new Editor(frame, shared ?? draft ?? EXAMPLES[0]?.code ?? "", start));
  page.signal.addEventListener("abort", () => {
    draft = EXAMPLES.some(({ code }) => code === editor.code) ? undefined : editor.code;
  });

  // Only an example runs unasked.
  if (packed === null && draft === undefined) {
    start();
    return;
  }
  examples.selectedIndex = -1;
  kernels.append(hint("Nothing has run yet."));
  if (packed === null) {
    results.append(hint("Your code is as you left it. Press Run."));
    return;
  }
  results.append(
    shared === undefined
      ? notice("This link is damaged.", "Its code could not be read.")
      : notice("This code came with the link.", "Read it first, and press Run if you trust it."),
  );
}
