/** The pieces that every page is made of. */

import { type Child, box, h } from "./dom";

export function heading(title: string, lead: string): HTMLElement {
  return h("header", { className: "heading" }, h("h1", {}, title), h("p", {}, lead));
}

export function card(title: string, ...children: Child[]): HTMLElement {
  return h("section", { className: "card", ariaLabel: title }, h("h2", {}, title), ...children);
}

export function hint(...children: Child[]): HTMLElement {
  return h("p", { className: "hint" }, ...children);
}

export function button(label: string, onclick: () => void, className = ""): HTMLButtonElement {
  return h("button", { type: "button", onclick, className }, label);
}

export function field(label: string, control: HTMLElement): HTMLElement {
  return h("label", { className: "field" }, h("span", {}, label), control);
}

/** Radio buttons that look like chips. Groups of one `name` share one choice. */
export function chips<T extends string>(
  name: string,
  options: readonly T[],
  chosen: T,
  choose: (option: T) => void,
): HTMLElement {
  const chip = (option: T): HTMLElement => {
    const radio = h("input", { type: "radio", name, checked: option === chosen, onchange: () => choose(option) });
    return h("label", { className: "chip" }, radio, option);
  };
  return h("div", { className: "chips", role: "radiogroup", ariaLabel: name }, ...options.map(chip));
}

/** A button that opens the system's file dialog. */
export function filePicker(
  label: string,
  properties: Partial<HTMLInputElement>,
  open: (files: File[]) => void,
): HTMLElement {
  const input = h("input", { ...properties, type: "file" });
  input.onchange = () => {
    const files = [...(input.files ?? [])];
    input.value = "";
    if (files.length > 0) open(files);
  };
  return h("label", { className: "button" }, input, label);
}

/** Large figures with small labels. */
export function figures(entries: Record<string, string>): HTMLElement {
  const figure = ([label, value]: [string, string]): HTMLElement =>
    h("div", {}, h("dt", {}, label), h("dd", { ariaLabel: label }, value));
  return h("dl", { className: "figures" }, ...Object.entries(entries).map(figure));
}

/** A bar that is filled to `share`, from 0 to 1. */
export function bar(share: number, className = ""): HTMLElement {
  const fill = box("fill");
  fill.style.width = `${100 * share}%`;
  return box(`bar ${className}`, fill);
}

/** A button that copies text, and says that it has. */
export function copyButton(label: string, text: () => string | Promise<string>): HTMLButtonElement {
  const say = (outcome: string): void => {
    element.textContent = outcome;
    setTimeout(() => (element.textContent = label), 2000);
  };
  const copy = async (): Promise<void> => {
    const copied = await text();
    await navigator.clipboard.writeText(copied);
  };
  const element = button(label, () => {
    copy().then(
      () => say("Copied"),
      () => say("Copying was refused"),
    );
  });
  element.ariaLive = "polite";
  return element;
}
