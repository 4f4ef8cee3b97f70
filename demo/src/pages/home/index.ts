/** Home: a reaction that runs at once and answers the pointer, beside its code. */

import { DTYPES, type Device } from "wefter";

import type { Page } from "../../page";
import { button, chips, figures } from "../../ui/controls";
import { box, h } from "../../ui/dom";
import { listing } from "../../ui/highlight";
import { metric } from "../../ui/numbers";
import { Field, PATTERNS, type Pattern } from "./field";
import source from "./reaction.ts?raw";

/** Beyond this many steps a frame, the pattern would move too fast to watch. */
const MOST_STEPS = 20;
const KEYS: Record<string, [number, number]> = {
  ArrowLeft: [-0.03, 0],
  ArrowRight: [0.03, 0],
  ArrowUp: [0, -0.04],
  ArrowDown: [0, 0.04],
};
const TOUR = [
  ["playground", "Playground", "Write tensor code, and read the kernels that it fuses into."],
  ["chat", "Chat", "Talk to a language model that runs in this tab."],
  ["train", "Train", "Teach a network to read digits, then draw your own."],
  ["formats", "Number formats", `Flip the bits of ${DTYPES.length} dtypes, from int2 to complex128.`],
  ["gpu", "Your GPU", "Measure its speed, and check its answers against the CPU."],
] as const;

export async function show(page: Page): Promise<void> {
  const { device } = page;
  const isSlow = device.adapter?.isSoftware ?? true;
  const ariaLabel = "A pattern that two chemicals make. Stir it with the pointer or the arrow keys.";
  const canvas = h("canvas", { tabIndex: 0, role: "application", ariaLabel });
  const speed = h("div");
  let isPaused = matchMedia("(prefers-reduced-motion: reduce)").matches;
  let isStale = true;
  const pause = button(isPaused ? "Play" : "Pause", () => {
    isPaused = !isPaused;
    pause.textContent = isPaused ? "Play" : "Pause";
  });
  const restart = (pattern: Pattern): void => {
    field.start(pattern);
    isStale = true;
  };
  const controls = box("row", chips("Pattern", Object.keys(PATTERNS) as Pattern[], "Coral", restart), pause);
  const code = listing(source.slice(source.indexOf("/**"), source.lastIndexOf("\n\n/**")), "The code of the pattern");
  page.root.append(
    box(
      "home",
      box("hero", pitch(device), box("stage", canvas, controls)),
      box("explained", box("stack", h("h2", {}, "This is the whole simulation."), explanation(), speed), code),
      h("nav", { className: "tour", ariaLabel: "More to try" }, ...TOUR.map(stop)),
    ),
  );

  // A cell takes a few pixels, and more where there is little power to spare.
  const cells = (pixels: number): number => Math.max(96, 8 * Math.round(pixels / (isSlow ? 3.5 : 1.6) / 8));
  const field = page.own(new Field(cells(canvas.clientWidth), cells(canvas.clientHeight)));
  field.start("Coral");
  const touches = listen(canvas);

  let [steps, total, since] = [4, 0, { time: performance.now(), total: 0, kernels: 0 }];
  while (await page.frame()) {
    if (isPaused && !isStale && touches.length === 0) continue;
    const start = performance.now();
    for (const [x, y] of touches.splice(0).slice(-4)) field.touch(x, y);
    const before = device.stats().dispatches;
    if (!isPaused) field.advance(steps);
    since.kernels = device.stats().dispatches - before;
    isStale = false;
    await field.draw(canvas);
    await device.finish();
    if (isPaused) continue;

    const now = performance.now();
    total += steps;
    if (now - since.time > 500) {
      const rate = (1000 * (total - since.total) * field.width * field.height) / (now - since.time);
      const kernels = String(Math.round(since.kernels / steps));
      const grid = `${field.width} × ${field.height}`;
      speed.replaceChildren(
        figures({
          Grid: grid,
          Steps: total.toLocaleString("en"),
          "Kernels a step": kernels,
          "Cells a second": metric(rate, ""),
        }),
      );
      since = { time: now, total, kernels: 0 };
    }
    steps = Math.max(2, Math.min(MOST_STEPS, steps + (now - start < (isSlow ? 60 : 14) ? 1 : -1)));
  }
}

/** Gathers the points, from 0 to 1, that the pointer or the arrow keys pass over. */
function listen(canvas: HTMLCanvasElement): [number, number][] {
  const touches: [number, number][] = [];
  let [x, y] = [0.5, 0.5];
  canvas.onpointermove = canvas.onpointerdown = ({ offsetX, offsetY }) => {
    touches.push(([x, y] = [offsetX / canvas.clientWidth, offsetY / canvas.clientHeight]));
  };
  canvas.onkeydown = (event) => {
    const move = KEYS[event.key];
    if (!move) return;
    event.preventDefault();
    touches.push(([x, y] = [(x + move[0] + 1) % 1, (y + move[1] + 1) % 1]));
  };
  return touches;
}

function pitch({ adapter }: Device): HTMLElement {
  const name = adapter && (`${adapter.vendor} ${adapter.architecture}`.trim() || "your GPU");
  return box(
    "pitch",
    h("p", { className: "badge" }, adapter ? `Live on ${name ?? ""}, ${adapter.tier} tier` : "Live on your CPU"),
    h("h1", {}, "Tensors on ", h("em", {}, "any GPU"), ". ", h("span", {}, "Even this one.")),
    h(
      "p",
      {},
      "Wefter is a tensor engine for Rust and JavaScript. Write plain array code, and it is fused into kernels for whatever GPU is there. Go on, stir the pattern.",
    ),
    box(
      "row",
      h("a", { className: "button primary", href: "#/playground" }, "Open the playground"),
      h("a", { className: "button", href: "#/chat" }, "Chat with a model"),
    ),
  );
}

function explanation(): HTMLElement {
  return h(
    "p",
    {},
    "There is no shader to write. Each call only extends a graph, which Wefter fuses and records once, and then replays at every step. On a GPU the picture goes straight to the canvas, and never comes back to the CPU.",
  );
}

function stop([path, title, text]: (typeof TOUR)[number]): HTMLElement {
  return h("a", { className: "card", href: `#/${path}` }, h("h3", {}, title), h("p", {}, text));
}
