/** Your GPU: its speed, its agreement with the CPU, and a report of both. */

import type { Device } from "wefter";
import type { CheckProgress } from "wefter/check";

import { Background } from "../../background/client";
import type { Page } from "../../page";
import { bar, button, card, copyButton, figures, heading, hint } from "../../ui/controls";
import { box, h } from "../../ui/dom";
import { failure } from "../../ui/notice";
import { metric, short } from "../../ui/numbers";
import type { Measurement, Rate } from "./benchmark";
import { CASES, type Case } from "./cases";

export function show(page: Page): void {
  const background = page.own(new Background());
  const [measurements, checked] = [new Map<string, Measurement>(), [] as CheckProgress[]];
  const [chart, cases, verdict] = [box("columns"), box("cases"), h("p", { role: "status" })];
  const report = h("pre", { tabIndex: 0, ariaLabel: "The report", role: "group" });

  const render = (): void => {
    chart.replaceChildren(bars("Arithmetic", "FLOP/s", measurements), bars("Memory", "B/s", measurements));
    verdict.textContent = summary(checked);
    report.textContent = reportOf(page.device, measurements, checked);
  };
  const runBenchmark = (): Promise<unknown> => {
    measurements.clear();
    return background.run("benchmark", undefined, (measurement) => {
      measurements.set(measurement.name, measurement);
      render();
    });
  };
  const runCheck = (): Promise<unknown> => {
    checked.length = 0;
    cases.replaceChildren();
    return background.run("checkGpu", undefined, (progress) => {
      const { name, total, done, failure } = progress;
      if (done === 1) cases.append(...Array.from({ length: total }, () => h("span")));
      Object.assign(cases.children[done - 1] ?? {}, { title: name, className: failure ? "failed" : "passed" });
      checked.push(progress);
      render();
    });
  };

  // The two would disturb each other, so they take turns.
  const starts: HTMLButtonElement[] = [];
  const controls = (label: string, task: () => Promise<unknown>): HTMLElement => {
    const trouble = h("div");
    const setBusy = (isBusy: boolean): void => {
      for (const other of starts) other.disabled = isBusy;
      stop.disabled = !isBusy;
    };
    const run = (): void => {
      if (start.disabled) return;
      trouble.replaceChildren();
      setBusy(true);
      stop.focus();
      task()
        .catch((error: unknown) => trouble.append(failure(error, run)))
        .finally(() => {
          background.terminate();
          setBusy(false);
        });
      render();
    };
    const [start, stop] = [button(label, run, "primary"), button("Stop", () => background.terminate())];
    stop.disabled = true;
    starts.push(start);
    return box("stack tight", box("row", start, stop), trouble);
  };

  const thin = page.device.adapter ? " The thin bar is Wefter on one CPU thread." : "";
  const about = `Each case grows until it keeps the device busy.${thin}`;
  const promise = "Every form of every kernel, and 100 drawn cases of op, dtype and layout, must match the CPU.";
  const comparison = page.device.adapter
    ? [hint(promise), controls("Run the check", runCheck), cases, verdict]
    : [hint("Without WebGPU there is nothing to compare with the CPU.")];
  page.root.append(
    heading("Your GPU", "How fast it is, and whether it gets the right answers."),
    box(
      "stack",
      card("Adapter", figures(describe(page.device))),
      card("Speed", hint(about), controls("Run the benchmark", runBenchmark), chart),
      box(
        "columns even",
        card("Correctness", ...comparison),
        card(
          "Report",
          report,
          box(
            "row",
            copyButton("Copy the report", () => report.textContent),
          ),
        ),
      ),
    ),
  );
  render();
}

function describe({ adapter }: Device): Record<string, string> {
  if (!adapter) return { Device: "CPU" };
  return {
    Vendor: adapter.vendor || "withheld",
    Architecture: adapter.architecture || "withheld",
    Tier: adapter.tier,
    Kind: adapter.isSoftware ? "software" : "hardware",
    "Largest tensor": metric(adapter.maxTensorBytes, "B"),
  };
}

function bars(title: string, unit: Case["unit"], measurements: Map<string, Measurement>): HTMLElement {
  const names = CASES.filter((benchCase) => benchCase.unit === unit).map(({ name }) => name);
  const rates = names.flatMap((name) => [measurements.get(name)?.gpu, measurements.get(name)?.cpu]);
  const greatest = Math.max(1, ...rates.map((rate) => rate?.perSecond ?? 0));
  const row = (name: string): HTMLElement => {
    const { gpu, cpu } = measurements.get(name) ?? {};
    const [main, share] = [gpu ?? cpu, (rate?: Rate): number => (rate?.perSecond ?? 0) / greatest];
    const ratio = gpu && cpu && h("span", { className: "hint" }, `${short(gpu.perSecond / cpu.perSecond, 2)}× CPU`);
    const label = box("row", h("span", {}, name), ratio, h("strong", {}, main ? metric(main.perSecond, unit) : "–"));
    return box("measurement", label, bar(share(main)), bar(share(gpu && cpu), "thin"));
  };
  return box("stack", h("h3", {}, title), ...names.map(row));
}

function summary(checked: CheckProgress[]): string {
  const last = checked.at(-1);
  if (!last) return "Not checked yet.";
  const failed = checked.filter(({ failure }) => failure).length;
  const rest = last.done < last.total ? `, ${last.total - last.done} not run` : "";
  return `${last.done - failed} passed, ${failed} failed${rest}.`;
}

function reportOf(device: Device, measurements: Map<string, Measurement>, checked: CheckProgress[]): string {
  const speed = ({ name, unit }: Case): string[] => {
    const { gpu, cpu } = measurements.get(name) ?? {};
    const on = (kind: string, rate?: Rate): string[] =>
      rate ? [`${kind} ${metric(rate.perSecond, unit)} at size ${rate.size}`] : [];
    return cpu ? [`${name}: ${[...on("GPU", gpu), ...on("CPU", cpu)].join(", ")}`] : [];
  };
  const failures = checked.flatMap(({ name, failure }) => (failure ? [`  ${name}: ${failure}`] : []));
  return [
    `Wefter on ${String(device)}`,
    navigator.userAgent,
    "",
    ...CASES.flatMap(speed),
    `Check: ${summary(checked)}`,
    ...failures,
  ].join("\n");
}
