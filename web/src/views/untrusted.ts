// Makes what agents and programs write safe to link to, or to approve.

/** Null unless it is http or https: any other scheme could run script. */
export function webAddress(text: string): string | null {
  if (!URL.canParse(text)) return null;
  const { protocol, href } = new URL(text);
  return protocol === "http:" || protocol === "https:" ? href : null;
}

/** For text that a person approves: characters that hide or reorder others are spelled out. */
export function spelledOut(text: string): string {
  const hidden = /(?![\n\t\u200c\u200d])[\p{Cc}\p{Cf}]/gu;
  return text.replace(hidden, (found) => `\\u{${found.codePointAt(0)?.toString(16) ?? ""}}`);
}
