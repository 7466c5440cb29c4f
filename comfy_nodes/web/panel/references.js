// The pictures for a new study, from the user's files to the keys by which the server knows them.
import { ask } from "./connection.js";

const MAX_MEGABYTES = 40;
const MAX_PICTURES = 1000;

/** Resolves to `{ references, problems }`. A reference is `{ file, url }`, and a problem a message for the user. */
export async function readReferences(files) {
  if (files.length > MAX_PICTURES) throw new Error(`That is over ${MAX_PICTURES} files. Use optimize --each in a terminal.`);
  return sortedOut([...files], async (file) => {
    if (file.size > MAX_MEGABYTES * 2 ** 20) throw new Error(`${file.name} is over ${MAX_MEGABYTES} MB. Use a smaller copy.`);
    const url = URL.createObjectURL(file);
    await new Promise((onload, reject) => {
      const onerror = () => reject(new Error(`${file.name} is no picture. Use a PNG, a JPEG or a WebP.`));
      Object.assign(new Image(), { onload, onerror, src: url });
    });
    return { file, url };
  });
}

/** The same, with a key for each reference. One request each, so that no number of them is too large. */
export function upload(references) {
  return sortedOut(references, async ({ file }) => {
    const url = await new Promise((resolve) => {
      const reader = Object.assign(new FileReader(), { onloadend: () => resolve(reader.result ?? ",") });
      reader.readAsDataURL(file);
    });
    return (await ask("upload", { name: file.name.slice(-255), content: url.split(",")[1] })).key;
  });
}

async function sortedOut(items, convert) {
  const [references, problems] = [[], []];
  for (const item of items) {
    await convert(item).then(
      (reference) => references.push(reference),
      (error) => problems.push(error.message),
    );
  }
  return { references, problems: [...new Set(problems)] };
}
