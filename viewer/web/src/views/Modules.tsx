import { useMemo } from "preact/hooks";
import { useSession } from "../app/session";
import { hueOf, Swatch } from "../widgets/basics";
import { type Grouping, RollUp, useWeighedTree } from "./RollUp";

export function Modules() {
  const { model, search } = useSession();
  const { modules, funcs } = model.code;
  const grouping = useMemo((): Grouping => {
    const cell = (id: number) => (
      <span title={modules[id].path}>
        <Swatch color={hueOf(modules[id])} />
        <span class="code">{modules[id].name || "no module"}</span>{" "}
        <span class="muted">{modules[id].path.slice(0, -modules[id].name.length)}</span>
      </span>
    );
    const origin = (id: number) => (id === 0 ? "" : (modules[id].managed ? "managed " : "") + modules[id].origin);
    return {
      count: modules.length,
      ofFrame: model.functionOf.map((func) => funcs[func].module),
      columns: [
        { id: "name", title: "Module", value: (id) => modules[id].name, cell },
        { id: "origin", title: "Origin", width: 160, minor: true, value: origin },
      ],
    };
  }, [model]);
  const matches = useMemo(
    () => (search ? Uint8Array.from(modules, ({ path }) => +search.test(path)) : undefined),
    [search],
  );
  return <RollUp weighed={useWeighedTree()} grouping={grouping} matches={matches} />;
}
