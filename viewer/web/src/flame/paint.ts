import type { Box } from "./graph";
import { type Cell, ROW_HEIGHT } from "./layout";

export interface Look {
  fill: (box: Box) => string;
  label: (box: Box) => string;
  amount: (box: Box) => string;
  faded: (box: Box) => boolean;
  ink: string;
  muted: string;
}

const PADDING = 5;
const FONT = "12px system-ui, sans-serif";

/** Draws the rows that show in a canvas scrolled down by `top`. */
export function paint(canvas: HTMLCanvasElement, rows: Cell[][], top: number, focus: Box, look: Look): void {
  const ratio = window.devicePixelRatio;
  canvas.width = Math.round(canvas.clientWidth * ratio);
  canvas.height = Math.round(canvas.clientHeight * ratio);
  const context = canvas.getContext("2d") as CanvasRenderingContext2D;
  context.scale(ratio, ratio);
  context.font = FONT;
  context.textBaseline = "middle";
  const snap = (x: number) => Math.round(x * ratio) / ratio;

  const end = Math.min(rows.length, Math.ceil((top + canvas.clientHeight) / ROW_HEIGHT));
  for (let row = Math.floor(top / ROW_HEIGHT); row < end; row++) {
    const y = snap(row * ROW_HEIGHT - top);
    for (const { box, x, width } of rows[row]) {
      const faded = !box || look.faded(box);
      context.globalAlpha = faded ? 0.25 : row < focus.depth ? 0.5 : 1;
      context.fillStyle = box ? look.fill(box) : look.muted;
      context.fillRect(snap(x), y, snap(x + width) - snap(x) - (width > 3 ? 1 : 0), ROW_HEIGHT - 1);
      if (!box || width < 28) continue;
      context.globalAlpha = faded ? 0.6 : 1;
      context.fillStyle = look.ink;
      caption(context, look.label(box), look.amount(box), x + PADDING, y + ROW_HEIGHT / 2, width - 2 * PADDING);
    }
  }
}

function caption(context: CanvasRenderingContext2D, name: string, amount: string, x: number, y: number, room: number) {
  const nameWidth = context.measureText(name).width;
  if (nameWidth > room) {
    context.fillText(abridge(context, name, room), x, y);
    return;
  }
  context.fillText(name, x, y);
  const amountWidth = context.measureText(amount).width;
  if (nameWidth + amountWidth + 3 * PADDING > room) return;
  context.globalAlpha *= 0.7;
  context.fillText(amount, x + room - amountWidth, y);
}

/** Drops namespaces or the module first: the last part of a name tells it from its neighbours. */
function abridge(context: CanvasRenderingContext2D, name: string, room: number): string {
  let text = name;
  let width = context.measureText(text).width;
  const qualifier = /^…?[^:.+]+(::|\.(?=[A-Z<]))|^.+\+(?=0x)/;
  while (width > room && qualifier.test(text)) {
    text = text.replace(qualifier, "…");
    width = context.measureText(text).width;
  }
  if (width > room) text = text.replace(/^…/, "");
  for (let kept = text.length; width > room && kept > 0; width = context.measureText(text).width) {
    kept = Math.min(kept - 1, Math.floor((kept * room) / width));
    text = `${text.slice(0, kept)}…`;
  }
  return text.length > 2 ? text : "";
}
