// An agent's Markdown. Only the lexer is borrowed: HTML in it stays text, and no picture is fetched.

import { Lexer, type MarkedToken, type Token } from "marked";
import { h, type ComponentChild, type VNode } from "preact";
import { Diff } from "../parts/Diff";
import { webAddress } from "../untrusted";

/** The lexer's time grows faster than its input on some texts. */
const MOST_CHARS = 50_000;

export function Markdown({ text }: { text: string }): VNode {
  try {
    if (text.length <= MOST_CHARS) return <>{drawAll(Lexer.lex(text, { gfm: true, breaks: true }))}</>;
  } catch {
    // It nests too deeply.
  }
  return <p class="plain">{text}</p>;
}

function decodeEntity(reference: string): string {
  return new DOMParser().parseFromString(`<p>${reference}`, "text/html").body.textContent;
}

function drawAll(tokens: Token[]): ComponentChild[] {
  return (tokens as MarkedToken[]).map(draw);
}

function draw(token: MarkedToken): ComponentChild {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "paragraph":
      return <p>{drawAll(token.tokens)}</p>;
    case "heading":
      return h(`h${Math.min(6, token.depth + 2)}`, null, drawAll(token.tokens));
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, drawAll(token.tokens));
    case "br":
    case "hr":
      return h(token.type, null);
    case "code":
      return <Code text={token.text} isDiff={token.lang === "diff"} />;
    case "codespan":
      return <code>{token.text}</code>;
    case "list":
      return h(
        token.ordered ? "ol" : "ul",
        { start: token.ordered ? token.start : undefined },
        drawAll(token.items),
      );
    case "list_item":
      return <li>{drawAll(token.tokens)}</li>;
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return (
        <table>
          <tbody>
            {[token.header, ...token.rows].map((row, at) => (
              <tr key={at}>
                {row.map((cell) =>
                  h(cell.header ? "th" : "td", { class: cell.align ?? undefined }, drawAll(cell.tokens)),
                )}
              </tr>
            ))}
          </tbody>
        </table>
      );
    case "link":
    case "image": {
      const href = webAddress(token.href);
      const words = token.text ? drawAll(token.tokens) : token.href;
      if (!href) return <span title={token.href}>{words}</span>;
      return (
        <a href={href} title={href} target="_blank" rel="noopener noreferrer">
          {words}
        </a>
      );
    }
    case "html":
      return token.block ? <p class="plain">{token.raw}</p> : token.raw;
    case "text":
      return token.tokens ? drawAll(token.tokens) : token.text.replace(/&#?\w+;/g, decodeEntity);
    case "escape":
      return token.text;
  }
}

function Code({ text, isDiff }: { text: string; isDiff: boolean }): VNode {
  return (
    <div class="code">
      {isDiff ? <Diff text={text} /> : <pre>{text}</pre>}
      {isSecureContext && <button onClick={() => void navigator.clipboard.writeText(text)}>Copy</button>}
    </div>
  );
}
