/** The shell: navigation, the theme, the device, and each page's lifetime. */

import { type Device, init } from "wefter";

import { Page } from "./page";
import { h } from "./ui/dom";
import { failure, notice } from "./ui/notice";

interface Route {
  readonly title: string;
  readonly load: () => Promise<{ show(page: Page): unknown }>;
}

const HOME: Route = { title: "Home", load: () => import("./pages/home") };
const ROUTES = new Map<string, Route>([
  ["", HOME],
  ["playground", { title: "Playground", load: () => import("./pages/playground") }],
  ["chat", { title: "Chat", load: () => import("./pages/chat") }],
  ["train", { title: "Train", load: () => import("./pages/train") }],
  ["formats", { title: "Number formats", load: () => import("./pages/formats") }],
  ["gpu", { title: "Your GPU", load: () => import("./pages/gpu") }],
]);

const find = (selector: string): HTMLElement => document.querySelector(selector) as HTMLElement;
const [main, notices] = [find("main"), find("#notices")];
const links = new Map([...ROUTES].map(([path, route]) => [route, h("a", { href: `#/${path}` }, route.title)]));

/** Ends the page that is showing. */
let leave = new AbortController();

async function navigate(): Promise<void> {
  leave.abort();
  const { signal } = (leave = new AbortController());
  const [path = "", query] = location.hash.slice("#/".length).split("?");
  const route = ROUTES.get(path) ?? HOME;
  document.title = route === HOME ? "Wefter: tensors on any GPU" : `${route.title} · Wefter`;
  for (const [other, link] of links) link.ariaCurrent = other === route ? "page" : null;
  links.get(route)?.scrollIntoView({ inline: "center", block: "nearest" });
  scrollTo(0, 0);
  main.replaceChildren();
  notices.replaceChildren();

  const fail = (error: unknown, retry = (): void => void navigate()): void => {
    if (!signal.aborted) notices.replaceChildren(failure(error, retry));
  };
  let device: Device, view: Awaited<ReturnType<Route["load"]>>;
  try {
    [device, view] = await Promise.all([init(), route.load()]);
  } catch (error) {
    // A browser remembers that a script failed to load, until the document is loaded again.
    fail(error, () => location.reload());
    return;
  }
  if (signal.aborted) return;

  find("#device").textContent = `Running on ${String(device)}`;
  if (device.kind === "cpu") {
    const advice = "Everything runs on one CPU thread instead, which is much slower.";
    notices.append(notice("This browser offers no WebGPU.", advice));
  }
  void device.lost.then((reason) => fail(`The GPU was lost (${reason}).`));
  const page = new Page(main, device, new URLSearchParams(query), signal, fail);
  page.attempt(() => view.show(page));
}

function switchTheme(): void {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

find("nav").append(...links.values());
find("#theme").addEventListener("click", switchTheme);
addEventListener("hashchange", () => {
  main.focus({ preventScroll: true });
  void navigate();
});
void navigate();
