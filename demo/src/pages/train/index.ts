/** Train: a classifier learns live, and reads what the visitor draws. */

import { draw, scope } from "wefter";

import { DIVERGING, paint } from "../../colors";
import type { Page } from "../../page";
import { bar, button, card, figures, heading, hint } from "../../ui/controls";
import { box, h, styled } from "../../ui/dom";
import { percent, short } from "../../ui/numbers";
import { plot } from "../../ui/plot";
import { TESTING, TRAINING } from "./digits";
import { Pad } from "./pad";
import { HIDDEN, STEPS, Trainer } from "./trainer";

/** Steps between frames, and between looks at the test images. Both divide `STEPS`. */
const [STRIDE, REVIEW] = [4, 20];
const SOURCE = "https://archive.ics.uci.edu/ml/datasets/Optical+Recognition+of+Handwritten+Digits";

export async function show(page: Page): Promise<void> {
  const trainer = page.own(new Trainer());
  const [curve, facts] = [h("div"), h("div")];
  const features = h("canvas", { className: "pixelated", role: "img", ariaLabel: "The weights of the hidden units" });
  const reader = reading(page, trainer);
  let [losses, accuracy, isPaused] = [[] as number[], NaN, false];

  const setPaused = (paused: boolean): void => {
    isPaused = paused;
    pause.textContent = paused ? "Resume" : "Pause";
  };
  const pause = button("Pause", () => setPaused(!isPaused));
  const restart = button("Start again", () => {
    trainer.restart();
    [losses, accuracy] = [[], NaN];
    setPaused(false);
  });
  const render = (): void => {
    const recent = losses.slice(-REVIEW);
    const loss = recent.length > 0 ? short(recent.reduce((a, b) => a + b) / recent.length, 3) : "–";
    const tested = Number.isNaN(accuracy) ? "–" : percent(accuracy);
    facts.replaceChildren(figures({ Step: `${losses.length} of ${STEPS}`, Loss: loss, "Test accuracy": tested }));
    curve.replaceChildren(plot("The loss at each step", losses, STEPS));
    pause.disabled = losses.length === STEPS;
  };
  const credit = h("a", { href: SOURCE, rel: "noreferrer" }, "UCI digits");
  page.root.append(
    heading("Train", "A network learns to read digits from scratch, here and now. Then it reads yours."),
    box(
      "columns even",
      card(
        "Learning",
        box("row spread", facts, box("row", pause, restart)),
        curve,
        features,
        hint(
          `What each of the ${HIDDEN} hidden units looks for. It learns from ${TRAINING.length.toLocaleString("en")} of the `,
          credit,
          ` by E. Alpaydin and C. Kaynak, and is tested on ${TESTING.length} others.`,
        ),
      ),
      reader.element,
    ),
  );
  render();

  while (await page.frame()) {
    if (isPaused || trainer.steps === STEPS) continue;
    // After a restart, what is still under way goes to the old list.
    const list = losses;
    const trained = trainer.train(STRIDE);
    const drawn = scope(() => draw(paint(trainer.features(16).add(1).div(2), DIVERGING), features));
    const tested = trainer.steps % REVIEW === 0 ? trainer.accuracy() : accuracy;
    const [fresh, score] = await Promise.all([trained, tested, drawn]);
    list.push(...fresh);
    if (list === losses) accuracy = score;
    render();
    reader.refresh();
  }
}

/** The pad, and what the network makes of it. */
function reading(page: Page, trainer: Trainer): { element: HTMLElement; refresh: () => void } {
  const [seen, odds] = [h("div", { className: "seen", role: "img", ariaLabel: "What the network sees" }), box("odds")];
  const guess = h("output", { className: "guess", ariaLabel: "Prediction" });
  let pixels: number[] | undefined;

  const refresh = page.latest(async () => {
    const probabilities = pixels ? [...(await trainer.predict(pixels))] : Array<number>(10).fill(0);
    const best = probabilities.indexOf(Math.max(...probabilities));
    const text = pixels ? String(best) : "?";
    if (guess.value !== text) guess.value = text;
    const row = (share: number, digit: number): HTMLElement =>
      h("div", {}, String(digit), bar(share), h("span", { className: "hint" }, percent(share)));
    odds.replaceChildren(...probabilities.map(row));
  });
  const look = (next: number[] | undefined): void => {
    pixels = next;
    seen.replaceChildren(...(next ?? []).map((ink) => styled(h("span"), { opacity: ink })));
    refresh();
  };
  const pad = new Pad(look);
  const clear = (next?: number[]): void => {
    pad.clear();
    look(next);
  };
  const sample = (): void => clear(TESTING[Math.floor(Math.random() * TESTING.length)]?.pixels);
  look(undefined);

  const element = card(
    "Draw a digit",
    box(
      "reading",
      pad.canvas,
      box(
        "verdict",
        h("figure", {}, seen, h("figcaption", {}, "It sees")),
        h("figure", {}, guess, h("figcaption", {}, "It reads")),
      ),
    ),
    box(
      "row",
      button("Clear", () => clear()),
      button("Try a test image", sample),
    ),
    odds,
  );
  return { element, refresh };
}
