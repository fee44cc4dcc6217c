import { useRef } from "preact/hooks";
import { useSession } from "../app/session";
import { ROW_HEIGHT } from "../flame/layout";
import { pathTo, type Step } from "../model/holders";
import { formatBytes, formatChange } from "../widgets/format";
import { useSize } from "../widgets/size";
import { labelOf, stepHue } from "./names";

const LEVELS = 6;
const NARROWEST = 3;
const LETTER_WIDTH = 7;
const NARROWEST_LABEL = 28;

interface Cell {
  step: Step;
  x: number;
  width: number;
}

/** The focus and its ancestors fill the width, and some levels follow. */
function layOut(top: Step, focus: Step, width: number): Cell[] {
  const cells = [top, ...pathTo(focus)].map((step) => ({ step, x: 0, width }));
  const place = (parent: Step, start: number) => {
    let x = start;
    for (const step of parent.depth < focus.depth + LEVELS ? parent.children : []) {
      const cell = { step, x, width: (width * step.weight) / focus.weight };
      if (!(cell.width >= NARROWEST)) break;
      cells.push(cell);
      place(step, x);
      x += cell.width;
    }
  };
  place(focus, 0);
  return cells;
}

/** Drops namespaces first: the last part of a name tells it from its neighbours. */
function fitted(label: string, width: number): string {
  const qualifier = /^…?\w+(\.|::)(?=\w)/;
  let text = label;
  while (text.length * LETTER_WIDTH > width && qualifier.test(text)) text = text.replace(qualifier, "…");
  return text;
}

function changeColor({ now, before, weight }: Step): string {
  const share = weight && (now.bytes - before.bytes) / weight;
  return `color-mix(in srgb, var(--${share > 0 ? "grew" : "shrank"}) ${100 * Math.sqrt(Math.abs(share))}%, var(--even))`;
}

/** The tree as nested bars. A click picks a step and zooms to it; the keyboard has the table for that. */
export function Icicle({ top, focus }: { top: Step; focus: Step }) {
  const { baseline, state, href } = useSession();
  const element = useRef<HTMLElement>(null);
  const cells = layOut(top, focus, useSize(element).width);
  const depth = Math.max(...cells.map(({ step }) => step.depth));
  return (
    <section
      class="icicle"
      aria-label="Chart of the holders"
      ref={element}
      style={{ height: `${(depth + 1) * ROW_HEIGHT}px` }}
    >
      {cells.map(({ step, x, width }) => {
        const { id, now, before } = step;
        const amount = baseline ? formatChange(now.bytes - before.bytes, "bytes") : formatBytes(now.bytes);
        const target = step.parent ? `${id}` : "";
        return (
          <a
            key={id}
            href={href({ pick: target, within: target })}
            tabIndex={-1}
            title={`${labelOf(step)}: ${amount}`}
            class={state.pick === `${id}` ? "picked" : ""}
            style={{
              left: `${x}px`,
              top: `${step.depth * ROW_HEIGHT}px`,
              width: `${width - 1}px`,
              background: baseline ? changeColor(step) : `var(--${step.parent ? stepHue(step) : "even"})`,
            }}
          >
            {width >= NARROWEST_LABEL && (
              <>
                <span>{fitted(labelOf(step), width)}</span>
                <span>{amount}</span>
              </>
            )}
          </a>
        );
      })}
    </section>
  );
}
