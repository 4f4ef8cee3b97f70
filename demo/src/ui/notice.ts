/** Messages that stand apart from a page's content. */

import { button } from "./controls";
import { h } from "./dom";

export function notice(title: string, text: string): HTMLElement {
  return h("div", { className: "notice", role: "status" }, h("p", {}, h("strong", {}, title), ` ${text}`));
}

export function failure(error: unknown, retry: () => void): HTMLElement {
  const message = h("p", {}, error instanceof Error ? error.message : String(error));
  return h("div", { className: "notice failure", role: "alert" }, message, button("Try again", retry));
}
