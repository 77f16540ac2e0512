// Pictures that are pasted, dropped or chosen, and the lines by which a message names them.

import type { Client } from "../net/client";
import type { BlockId } from "../protocol";

/** Models scale a picture down to about this, so more would only cost time. */
const LONGEST_SIDE_PX = 2_000;
const SMALL_BYTES = 1 << 20;
const IMAGE_LINE = /^\[image: (.+)\]$\n?/gm;

export function imagesIn(files: FileList | null | undefined): File[] {
  return Array.from(files ?? []).filter(({ type }) => type.startsWith("image/"));
}

/** Resolves to the path at which the block's programs find it. */
export async function upload(client: Client, blockid: BlockId, file: File): Promise<string> {
  const reader = new FileReader();
  const needsNoShrinking = file.size <= SMALL_BYTES && /^image\/(png|jpeg|gif|webp)$/.test(file.type);
  reader.readAsDataURL(needsNoShrinking ? file : await shrunk(file));
  await new Promise((done) => (reader.onloadend = done));
  if (typeof reader.result !== "string") throw new Error(`${file.name} cannot be read.`);
  return client.request("block.image.add", {
    blockid,
    data64: reader.result.slice(reader.result.indexOf(",") + 1),
  });
}

async function shrunk(file: File): Promise<Blob> {
  const picture = await createImageBitmap(file);
  const scale = Math.min(1, LONGEST_SIDE_PX / Math.max(picture.width, picture.height));
  const canvas = new OffscreenCanvas(Math.ceil(picture.width * scale), Math.ceil(picture.height * scale));
  const paint = canvas.getContext("2d");
  if (paint) paint.fillStyle = "#fff";
  paint?.fillRect(0, 0, canvas.width, canvas.height);
  paint?.drawImage(picture, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob({ type: "image/jpeg", quality: 0.9 });
}

/** A message's text: a line for each picture, then the words. */
export function joinImages(paths: string[], words: string): string {
  return paths.map((path) => `[image: ${path}]\n`).join("") + words;
}

export function splitImages(text: string): { paths: string[]; words: string } {
  return {
    paths: Array.from(text.matchAll(IMAGE_LINE), ([, path = ""]) => path),
    words: text.replace(IMAGE_LINE, ""),
  };
}
