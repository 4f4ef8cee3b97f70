import { defineConfig } from "vite";

export default defineConfig({
  // Relative addresses, so that the site works under any path.
  base: "./",
  build: { target: "es2022", chunkSizeWarningLimit: 600 },
  worker: { format: "es" },
  server: { fs: { allow: [".", "../web/dist", "../native/examples/train"] } },
});
