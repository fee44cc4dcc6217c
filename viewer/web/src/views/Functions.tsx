import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { useSession } from "../app/session";
import { indexIn } from "../app/state";
import { baseName } from "../model/code";
import { METRICS } from "../model/metrics";
import { escapePattern } from "../model/pattern";
import { countNonzero, heaviest } from "../model/scope";
import { neighbourTotals } from "../model/shape";
import { Amount, ExactAmount, FuncName, Link, Share } from "../widgets/basics";
import { formatPlace, plural } from "../widgets/format";
import { Detail } from "../widgets/site";
import { type Grouping, RollUp, useWeighedTree, type WeighedTree } from "./RollUp";

const MOST_RELATED = 25;

export function Functions() {
  const { model, state, search } = useSession();
  const { code, functionOf } = model;
  const weighed = useWeighedTree();
  const grouping = useMemo(
    (): Grouping => ({
      count: code.funcs.length,
      ofFrame: functionOf,
      columns: [
        {
          id: "name",
          title: "Function",
          value: (id) => code.funcs[id].name,
          cell: (id) => (
            <>
              <FuncName func={code.funcs[id]} /> <span class="muted">{code.funcs[id].file}</span>
            </>
          ),
        },
        {
          id: "module",
          title: "Module",
          width: 180,
          minor: true,
          value: (id) => code.modules[code.funcs[id].module].name,
        },
      ],
    }),
    [model],
  );
  const pick = indexIn(state.pick, code.funcs.length);
  return (
    <RollUp weighed={weighed} grouping={grouping} matches={search?.funcs} selectable>
      {!!pick && <FunctionDetail key={pick} func={pick} weighed={weighed} />}
    </RollUp>
  );
}

function FunctionDetail({ func, weighed }: { func: number; weighed: WeighedTree }) {
  const { model, by } = useSession();
  const { code, functionOf } = model;
  const [limit, setLimit] = useState(MOST_RELATED);
  const { callers, callees, lines, total } = useMemo(() => {
    const found = neighbourTotals(model, weighed.totals, func);
    return { ...found, lines: found.lines.map((weight, frame) => (code.frames[frame].file ? weight : 0)) };
  }, [func, weighed]);

  const { unit, meaning } = METRICS[by];
  const list = (title: string, weights: Float64Array, name: (id: number) => ComponentChildren) => {
    const rest = countNonzero(weights) - limit;
    return (
      <section aria-label={title}>
        <h3>{title}</h3>
        <ul class="related">
          {heaviest(weights, limit).map((id) => (
            <li key={id}>
              {name(id)}
              <Amount value={weights[id]} unit={unit} />
              <Share part={weights[id]} whole={total} />
            </li>
          ))}
        </ul>
        {rest > 0 && (
          <button type="button" onClick={() => setLimit(limit * 10)}>
            and {plural(rest, "smaller one")}
          </button>
        )}
        {!weights.some(Boolean) && <p class="muted">None</p>}
      </section>
    );
  };
  const link = (id: number, place = baseName(code.funcs[id].file)) => (
    <Link to={{ pick: `${id}` }}>
      <FuncName func={code.funcs[id]} /> <span class="muted">{place}</span>
    </Link>
  );
  const { name, module } = code.funcs[func];
  const search = `^${escapePattern(name)}$`;
  return (
    <Detail title={<FuncName func={code.funcs[func]} />}>
      {/[<(]/.test(name) && <p class="code signature">{name}</p>}
      <p class="muted">{code.modules[module].path}</p>
      <p>
        <ExactAmount value={total} unit={unit} /> {meaning}. Show its{" "}
        <Link to={{ view: "flame", search, only: "1", zoom: "" }}>flame graph</Link>.
      </p>
      {list("Callers", callers, (frame) => link(functionOf[frame], formatPlace(code.frames[frame])))}
      {list("Callees", callees, link)}
      {list("Lines", lines, (id) => (
        <span class="code" title={formatPlace(code.frames[id], true)}>
          {formatPlace(code.frames[id])}
        </span>
      ))}
    </Detail>
  );
}
