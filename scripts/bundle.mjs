// Bundles the entry points into dist/. Few files load faster than many, and dynamic imports stay separate chunks.
import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { buildConsole } from "./build-console.mjs";
import { priceListsModule } from "./price-lists.mjs";

const root = fileURLToPath(new URL("..", import.meta.url));
const dist = join(root, "dist");
const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));

/** Each group is built apart, because code is split into a file for each set of entry points that uses it. */
const GROUPS = [
  { providers: "src/providers/index.ts" },
  { "cloud-login": "src/providers/cloud/login-main.ts" },
  { supervisor: "src/daemon/index.ts", testing: "src/testing/index.ts", cli: "src/cli/main.ts" },
];

/** These hold the classes that cross entry points. One copy of each keeps `instanceof` true. */
const SHARED = ["errors", "event-stream"].map((name) => join(root, "src", "protocol", `${name}.js`));

const OPTIONS = {
  absWorkingDir: root,
  bundle: true,
  format: "esm",
  platform: "node",
  target: "node20",
  external: ["#built/*"],
  loader: { ".md": "text", ".mjs": "text" },
  // Each byte slows a start, so there is no layout. Names and short lines stay, for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 120,
  metafile: true,
  logLevel: "warning",
};

const useShared = {
  name: "shared",
  setup({ onResolve }) {
    onResolve({ filter: /\/(errors|event-stream)\.js$/ }, ({ path, resolveDir }) =>
      SHARED.includes(join(resolveDir, path)) ? { path: "./shared.js", external: true } : undefined,
    );
  },
};

/**
 * string-width: Node 20 can load an ES module on demand only asynchronously, and widths are needed at once.
 * pg-boss: it runs on Node 20 but asks for 22, which would fail an install with --engine-strict.
 */
const INLINED = ["string-width", "pg-boss"];

/**
 * A daemon loads these at every start. As packages they are some 250 files, each resolved and read apart.
 * The source says `import * as z`, because `import { z }` would bring all of zod along.
 */
const INLINED_IN_DAEMON = [...INLINED, "diff", "hono", "picomatch", "smol-toml", "unbash", "yaml", "zod"];

const folderOf = (name) => dirname(createRequire(import.meta.url).resolve(`${name}/package.json`));

/** Inlines the packages with their own dependencies, except the ones that this package has too. */
const inline = (names) => ({
  name: "inline-packages",
  setup({ onResolve }) {
    onResolve({ filter: /^[@\w]/ }, ({ path, importer }) => {
      // Its build for Node requires built-in modules, which a bundled ES module cannot do.
      if (path === "yaml" && names.includes(path)) return { path: join(folderOf(path), "browser", "index.js") };
      const name = /^(@[^/]+\/)?[^/]+/.exec(path)[0];
      const indirect = importer.includes("node_modules") && !isBuiltin(path) && !(name in manifest.dependencies);
      return names.includes(name) || indirect ? undefined : { path, external: true };
    });
  },
});

/** The licences of the packages whose code or data is in dist/. */
function licences(inputs) {
  const prices = relative(root, createRequire(import.meta.url).resolve("@pydantic/genai-prices"));
  const folders = [prices, ...inputs].flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []);
  const texts = [...new Set(folders)].map((folder) => {
    const file = readdirSync(join(root, folder)).find((name) => /^licen[cs]e/i.test(name));
    return `${folder.split("node_modules/").at(-1)}\n\n${readFileSync(join(root, folder, file), "utf8")}`;
  });
  return texts.join("\n\n");
}

/** One character beyond ASCII makes Node decode a file slowly, and esbuild leaves those in regular expressions. */
const toAscii = (code) =>
  code.replace(/[\u0080-\uffff]/g, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** Imported as `#built/NAME`. They are modules, not files to read, so that an application's bundler takes them along. */
function writeBuiltModules() {
  mkdirSync(join(dist, "built"), { recursive: true });
  writeFileSync(join(dist, "built", "price-lists.js"), toAscii(priceListsModule()));
  writeFileSync(join(dist, "built", "version.js"), `export default ${JSON.stringify(manifest.version)};\n`);
}

/**
 * The root and the core are one file each, and what they load on demand is built apart. Splitting would give each small
 * module that the two sides share a file of its own, and each file slows the import.
 */
async function buildLibrary() {
  const onDemand = {};
  const keepWhole = {
    name: "keep-whole",
    setup({ onResolve }) {
      onResolve({ filter: /^\./ }, ({ path, resolveDir, kind }) => {
        if (path === "./core.js") return { path, external: true };
        if (kind !== "dynamic-import") return undefined;
        const file = join(resolveDir, path);
        const name = relative(join(root, "src"), file).replace(/\.js$/, "").replace(/[\\/]/g, "-");
        onDemand[name] = file.replace(/\.js$/, ".ts");
        return { path: `./${name}.js`, external: true };
      });
    },
  };
  const options = { ...OPTIONS, outdir: dist, plugins: [useShared, inline(INLINED)] };
  const entryPoints = { index: "./src/index.ts", core: "./src/core.ts" };
  const whole = await build({ ...options, entryPoints, plugins: [keepWhole, ...options.plugins] });
  return [whole, await build({ ...options, entryPoints: onDemand, splitting: true })];
}

export async function bundle() {
  const contents = SHARED.map((file) => `export * from ${JSON.stringify(file)};`).join("");
  const groups = await Promise.all([
    buildLibrary(),
    build({ ...OPTIONS, stdin: { contents, resolveDir: root }, outfile: join(dist, "shared.js") }),
    ...GROUPS.map((entryPoints) => {
      const plugins = [useShared, inline(entryPoints.cli ? INLINED_IN_DAEMON : INLINED)];
      return build({ ...OPTIONS, entryPoints, outdir: dist, splitting: true, plugins });
    }),
  ]);
  const builds = groups.flat();
  const written = new Set(builds.flatMap(({ metafile }) => Object.keys(metafile.outputs)));
  for (const name of readdirSync(dist)) {
    if (name.endsWith(".js") && !written.has(`dist/${name}`)) rmSync(join(dist, name));
  }
  chmodSync(join(dist, "cli.js"), 0o755);
  for (const name of written) writeFileSync(join(root, name), toAscii(readFileSync(join(root, name), "utf8")));
  writeBuiltModules();
  writeFileSync(join(dist, "LICENSES.txt"), licences(builds.flatMap(({ metafile }) => Object.keys(metafile.inputs))));
  await buildConsole();
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await bundle();
