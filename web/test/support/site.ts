/** A folder served on localhost, and the pages that Chromium makes of it. */

import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { extname, join } from "node:path";
import { formatWithOptions } from "node:util";
import { gzipSync } from "node:zlib";

import type { Browser } from "playwright";

import { launchChromium } from "./chromium.js";

const TYPES: Record<string, string> = { ".html": "text/html", ".js": "text/javascript" };

export interface Site extends AsyncDisposable {
  readonly url: string;
  /** The gzipped bytes that have been sent. */
  readonly sent: () => number;
}

/** Serves `folder` with gzip, and with no header that a plain file server would lack. */
export async function serve(folder: string): Promise<Site> {
  let sent = 0;
  const server = createServer((request, response) => {
    const { pathname } = new URL(request.url ?? "/", "http://localhost");
    readFile(join(folder, pathname)).then(
      (contents) => {
        const body = gzipSync(contents);
        sent += body.length;
        const type = TYPES[extname(pathname)] ?? "application/octet-stream";
        response.writeHead(200, { "content-type": type, "content-encoding": "gzip" }).end(body);
      },
      () => response.writeHead(404).end(),
    );
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const close = (): Promise<void> => new Promise((resolve) => server.close(() => resolve()).closeAllConnections());
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    sent: () => sent,
    [Symbol.asyncDispose]: close,
  };
}

/** Starting a browser takes longer than most pages do, so they share one. */
let browser: Promise<Browser> | undefined;

export async function closeBrowser(): Promise<void> {
  await (await browser)?.close();
  browser = undefined;
}

/** What a page logs, as Node would print it, up to the line `done`. An error on the page is thrown. */
export async function logsOf(url: string): Promise<string[]> {
  await using context = await (await (browser ??= launchChromium())).newContext();
  const page = await context.newPage();
  const lines: Promise<string>[] = [];
  const done = new Promise<void>((resolve, reject) => {
    page.on("pageerror", reject).on("console", (message) => {
      if (message.type() === "error" && !message.location().url.endsWith("favicon.ico"))
        reject(new Error(message.text()));
      if (message.text() === "done") resolve();
      if (message.type() !== "log" || message.text() === "done") return;
      const values = Promise.all(message.args().map((argument) => argument.jsonValue() as Promise<unknown>));
      lines.push(values.then((all) => formatWithOptions({ breakLength: Infinity }, ...all)));
    });
  });
  await Promise.all([page.goto(url), done]);
  return await Promise.all(lines);
}
