import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { useSize } from "../widgets/size";
import type { Box, FlameGraph } from "./graph";
import { cellAt, layOut, neighbour, ROW_HEIGHT } from "./layout";
import { type Look, paint } from "./paint";

interface Props {
  graph: FlameGraph;
  focus: Box;
  look: Look;
  describe: (box: Box) => ComponentChildren;
  onZoom: (box: Box) => void;
}

// Rows are laid out in steps, a little past the screen, so that there is always something to scroll to.
const ROW_STEP = 4;
const TOOLTIP_WIDTH = 440;

export function FlameCanvas({ graph, focus, look, describe, onZoom }: Props) {
  const scroller = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const { width, height } = useSize(scroller);
  const [top, setTop] = useState(0);
  const [pointed, setPointed] = useState<{ box: Box; x?: number } | null>(null);

  const lastRow = ROW_STEP * Math.ceil((top + height) / ROW_HEIGHT / ROW_STEP + 1);
  const [pass, setPass] = useState(0);
  const { rows, isWhole } = useMemo(() => layOut(graph, focus, width, lastRow), [graph, focus, width, lastRow, pass]);
  useEffect(() => {
    if (isWhole) return;
    const timer = setTimeout(() => setPass(pass + 1));
    return () => clearTimeout(timer);
  }, [rows]);
  useLayoutEffect(() => paint(canvas.current as HTMLCanvasElement, rows, top, focus, look), [rows, top, look, height]);

  /** Scrolls so that a row shows, with `below` pixels under it. */
  const reveal = (row: number, below: number) => {
    const element = scroller.current as HTMLDivElement;
    const y = row * ROW_HEIGHT;
    element.scrollTop = Math.min(Math.max(0, y - ROW_HEIGHT), Math.max(element.scrollTop, y + below - height));
    setTop(element.scrollTop);
  };
  // Room under the focus lets it move up the screen, so that what it calls comes into view.
  const below = Math.round(height * 0.6);
  const extent = Math.max(rows.length * ROW_HEIGHT, focus.depth * ROW_HEIGHT + below);
  useLayoutEffect(() => reveal(focus.depth, below), [graph, focus, height]);

  const boxAt = (event: MouseEvent) => cellAt(rows, event.offsetX, event.offsetY + top)?.box;
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.altKey || event.metaKey || event.ctrlKey) return;
    const current = cell?.box ?? focus;
    if (event.key.startsWith("Arrow")) {
      const box = neighbour(rows, current, event.key) ?? current;
      setPointed({ box });
      reveal(box.depth, 2 * ROW_HEIGHT);
    } else if (event.key === "Enter") onZoom(current);
    else if (event.key === "Backspace") onZoom(focus.parent ?? focus);
    else if (event.key === "Escape") onZoom(graph.root);
    else return;
    event.preventDefault();
  };

  const cell = pointed && rows[pointed.box.depth]?.find(({ box }) => box === pointed.box);
  const y = (pointed?.box.depth ?? 0) * ROW_HEIGHT - top;
  const description = useMemo(() => cell?.box && describe(cell.box), [cell?.box, describe]);
  return (
    <div class="flame" aria-busy={!isWhole}>
      <div
        class="flame-scroller"
        ref={scroller}
        tabIndex={-1}
        onScroll={(event) => setTop(event.currentTarget.scrollTop)}
      >
        <div style={{ height: `${extent}px`, minHeight: "100%" }}>
          <canvas
            ref={canvas}
            tabIndex={0}
            aria-label="Flame graph. Arrow keys move, Enter zooms in, Backspace zooms out, Escape resets."
            style={{ height: `${height}px`, cursor: cell ? "pointer" : "default" }}
            onKeyDown={onKeyDown}
            onMouseLeave={() => setPointed(null)}
            onMouseMove={(event) => {
              const box = boxAt(event);
              setPointed(box ? { box, x: event.offsetX } : null);
            }}
            onClick={(event) => {
              const box = boxAt(event);
              setPointed(null);
              // The second click of a double click lands on whatever the zoom has put there.
              if (box && event.detail < 2) onZoom(box);
            }}
          />
        </div>
      </div>
      {cell && (
        <>
          <div
            class="flame-cursor"
            style={{ left: `${cell.x}px`, top: `${y}px`, width: `${cell.width}px`, height: `${ROW_HEIGHT - 1}px` }}
          />
          <div
            class="tooltip"
            role="status"
            style={{
              left: `${Math.max(0, Math.min((pointed.x ?? cell.x) + 12, width - TOOLTIP_WIDTH))}px`,
              maxWidth: `${Math.min(width, TOOLTIP_WIDTH)}px`,
              ...(y < height / 2 ? { top: `${y + ROW_HEIGHT + 6}px` } : { bottom: `${height - y + 6}px` }),
            }}
          >
            {description}
          </div>
        </>
      )}
    </div>
  );
}
