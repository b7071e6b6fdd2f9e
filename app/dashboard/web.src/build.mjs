// Builds ../static. With --check it writes nothing, and fails if what is there differs.
import { mkdirSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const licence = (name) => {
  const file = readdirSync(`node_modules/${name}`).find((file) => /^licen[cs]e/i.test(file));
  const text = readFileSync(`node_modules/${name}/${file}`, "utf8").replaceAll("\r", "");
  return `/*! ${name} ${dependencies[name]}\n\n${text.trim()}\n*/`;
};
const fonts = Object.keys(dependencies).filter((name) => name.startsWith("@fontsource"));
const libraries = Object.keys(dependencies).filter((name) => !fonts.includes(name));

const { outputFiles } = await build({
  entryPoints: [
    { in: "main.tsx", out: "app" },
    { in: "styles/index.css", out: "app" },
    { in: "index.html", out: "index" },
    { in: "icon.svg", out: "icon" },
  ],
  loader: { ".html": "copy", ".svg": "copy", ".woff2": "dataurl" },
  outdir: "../static",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  legalComments: "none",
  footer: { js: libraries.map(licence).join("\n"), css: fonts.map(licence).join("\n") },
  write: false,
});

mkdirSync("../static", { recursive: true });
for (const { path, contents } of outputFiles) {
  if (!process.argv.includes("--check")) {
    writeFileSync(path, contents);
  } else if (!readFileSync(path).equals(contents)) {
    console.error(`${path} does not match its source. Run \`npm run build\`, and commit it.`);
    process.exitCode = 1;
  }
}
