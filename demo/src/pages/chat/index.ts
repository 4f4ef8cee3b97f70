/** Chat: a language model in a Worker, and the conversation with it. */

import { Background } from "../../background/client";
import type { Page } from "../../page";
import { button, field, heading, hint } from "../../ui/controls";
import { box, h } from "../../ui/dom";
import { failure } from "../../ui/notice";
import { count, short } from "../../ui/numbers";
import { loader } from "./loader";
import type { Message } from "./session";

const SUGGESTIONS = ["Why is the sky blue?", "Write a short poem about weaving.", "What is a tensor?"];
const ENDINGS = {
  finished: "",
  stopped: "stopped",
  "out of room": "cut off at the limit",
  "too long": "This message is too long for the model.",
};

export function show(page: Page): void {
  const background = page.own(new Background());
  let messages: Message[] = [];
  let [isReady, isReplying] = [false, false];

  const input = h("textarea", { rows: 1, ariaLabel: "Message" });
  const temperature = h("input", { type: "range", min: "0", max: "1.5", step: "0.1", value: "0.4" });
  const warmth = h("span", { className: "hint" }, temperature.value);
  temperature.oninput = () => (warmth.textContent = temperature.value);
  const suggestions = SUGGESTIONS.map((text) => button(text, () => void send(text)));
  const welcome = box("welcome", h("p", {}, "Nothing that you type leaves this tab."), box("row", ...suggestions));
  const log = h("div", { className: "conversation", role: "log", ariaLabel: "Conversation", tabIndex: 0 }, welcome);

  const submit = (): void => void send(input.value.trim());
  const [sendButton, stop] = [button("Send", submit, "primary"), button("Stop", () => background.stop())];
  const clear = button(
    "New chat",
    () => {
      messages = [];
      log.replaceChildren(welcome);
    },
    "quiet",
  );
  const render = (): void => {
    for (const control of [sendButton, ...suggestions]) control.disabled = !isReady || isReplying;
    [sendButton.hidden, stop.hidden, clear.disabled] = [isReplying, !isReplying, isReplying];
    log.ariaBusy = String(isReplying);
    input.placeholder = isReady ? "Ask something" : "Load a model first";
  };
  const model = loader(background, (ready) => {
    isReady = ready;
    render();
  });

  async function send(content: string): Promise<void> {
    if (!isReady || isReplying || !content) return;
    const [text, note] = [h("p"), hint("Reading…")];
    const bubble = box("message assistant", text, note);
    welcome.remove();
    log.append(box("message user", h("p", {}, content)), bubble);
    log.scrollTop = log.scrollHeight;
    [input.value, isReplying] = ["", true];
    render();
    input.focus({ preventScroll: true });

    const asked: Message[] = [...messages, { role: "user", content }];
    let speed: string[] = [];
    try {
      const ending = await background.run(
        "reply",
        { messages: asked, temperature: temperature.valueAsNumber },
        (draft) => {
          const isFollowing = log.scrollHeight - log.scrollTop - log.clientHeight < 60;
          speed = [
            count(draft.tokens, "token"),
            draft.tokensPerSecond ? `${short(draft.tokensPerSecond, 3)} tokens/s` : "",
          ];
          [text.textContent, note.textContent] = [draft.text, speed.filter(Boolean).join(" · ")];
          if (isFollowing) log.scrollTop = log.scrollHeight;
        },
      );
      note.textContent = [...speed, ENDINGS[ending ?? "stopped"]].filter(Boolean).join(" · ");
      if (text.textContent) messages = [...asked, { role: "assistant", content: text.textContent }];
    } catch (error) {
      // The Worker has gone, and the model with it.
      [isReady, input.value] = [false, content];
      const alert = failure(error, () => {
        alert.remove();
        model.reload();
      });
      note.replaceWith(alert);
    }
    isReplying = false;
    render();
  }

  input.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    submit();
  };
  const settings = box("row spread", box("row", field("Temperature", temperature), warmth), clear);
  page.root.append(
    heading("Chat", "A language model, written in TypeScript on Wefter's public API, that runs in this tab."),
    box("columns chat", model.element, box("card", log, box("composer", input, sendButton, stop), settings)),
  );
  render();
}
