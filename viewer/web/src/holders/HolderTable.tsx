import { useSession } from "../app/session";
import { decodePath, encodePath } from "../app/state";
import { pathTo, type Step } from "../model/holders";
import type { Search } from "../model/search";
import { Amount, Empty, Share, Swatch } from "../widgets/basics";
import { type Column, Table } from "../widgets/Table";
import { labelOf, stepHue } from "./names";

/** A step with this part of the whole starts unfolded. */
const OPEN_SHARE = 0.1;
const DEEPEST_INDENT = 12;

/** The steps that match, and those above them. */
function matching(steps: Step[], search: Search): Set<Step> {
  const matches = steps.filter(
    ({ origin }) => origin && [origin.row.label, origin.row.type].some((text) => search.test(text)),
  );
  return new Set(matches.flatMap(pathTo));
}

function figureColumns(steps: Step[], isDiff: boolean, counted: string): Column[] {
  // With no `value`, a column does not sort, which would break the tree.
  const figure = (id: string, title: string, read: (step: Step) => number, more: Partial<Column> = {}): Column => {
    const { unit = "bytes", change } = more;
    return { id, title, unit, ...more, cell: (row) => <Amount value={read(steps[row])} unit={unit} change={change} /> };
  };
  if (isDiff) {
    return [
      figure("before", "Old", ({ before }) => before.bytes, { minor: true }),
      figure("after", "New", ({ now }) => now.bytes, { minor: true }),
      figure("change", "Change", ({ now, before }) => now.bytes - before.bytes, { change: true }),
    ];
  }
  const [top] = steps;
  const share = (row: number) => <Share part={steps[row].now.bytes} whole={top.now.bytes} />;
  const hint = "The part that is native blocks, which the objects keep alive";
  return [
    figure("retained", "Retained", ({ now }) => now.bytes, { hint: "Its own memory, and that of all steps below it" }),
    { id: "share", title: "", hint: "Share", width: 76, minor: true, cell: share },
    ...(top.now.nativeBytes > 0
      ? [figure("native", "Native", ({ now }) => now.nativeBytes, { minor: true, hint })]
      : []),
    figure("blocks", counted, ({ now }) => now.blocks, { unit: "count", minor: true }),
  ];
}

/** The tree as a table that unfolds. The address lists the steps that the user has folded or unfolded. */
export function HolderTable({ steps, picked, counted }: { steps: Step[]; picked?: Step; counted: string }) {
  const { state, go, search, baseline } = useSession();
  const [top] = steps;
  const toggled = new Set(decodePath(state.toggled));
  const kept = search && matching(steps, search);
  const abovePick = new Set(picked?.parent ? pathTo(picked.parent) : []);
  const childrenOf = (step: Step) =>
    step.children.filter((child) => (!baseline || child.weight > 0) && (!kept || kept.has(child)));
  const startsOpen = (step: Step) => !!kept || step.weight >= OPEN_SHARE * top.weight;
  const isOpen = (step: Step) => abovePick.has(step) || startsOpen(step) !== toggled.has(step.id);
  const listed = (step: Step): number[] =>
    childrenOf(step).flatMap((child) => [child.id, ...(isOpen(child) ? listed(child) : [])]);
  const rows = listed(top);

  const setOpen = (step: Step, open: boolean) => {
    const next = new Set(toggled);
    // What is open only because the pick is below it must stay so when the pick moves.
    for (const [one, state] of [...[...abovePick].map((above) => [above, true] as const), [step, open] as const]) {
      if (startsOpen(one) === state) next.delete(one.id);
      else next.add(one.id);
    }
    go({ toggled: encodePath([...next]), pick: !open && abovePick.has(step) ? `${step.id}` : state.pick }, "stepping");
  };
  const onSideKey = (row: number, isRight: boolean) => {
    const step = steps[row];
    if (childrenOf(step).length > 0 && isOpen(step) !== isRight) return void setOpen(step, isRight);
    return (isRight ? childrenOf(step)[0] : step.parent)?.id;
  };
  const name = (row: number) => {
    const step = steps[row];
    const toggle = (event: MouseEvent) => {
      event.stopPropagation();
      setOpen(step, !isOpen(step));
    };
    return (
      <div class="holder" style={{ "--depth": Math.min(step.depth - 1, DEEPEST_INDENT) }}>
        {childrenOf(step).length > 0 ? (
          <button type="button" tabIndex={-1} aria-label="Unfold" aria-expanded={isOpen(step)} onClick={toggle} />
        ) : (
          <span />
        )}
        <div>
          <span class="code" title={labelOf(step)}>
            {!baseline && <Swatch color={stepHue(step)} />}
            {labelOf(step)}
          </span>{" "}
          <span class="muted">{step.origin?.row.type}</span>
        </div>
      </div>
    );
  };
  if (rows.length === 0) return <Empty title="Nothing matches the search">It is tried on names and types.</Empty>;
  const columns = [{ id: "holder", title: "Holder", cell: name }, ...figureColumns(steps, !!baseline, counted)];
  return <Table rows={rows} columns={columns} selectable onSideKey={onSideKey} />;
}
