import { useMemo } from "preact/hooks";
import { useSession } from "../app/session";
import { sum } from "../model/scope";
import { formatBytes, formatShare } from "../widgets/format";
import { type Column, figureColumn, Table } from "../widgets/Table";
import { Nothing } from "./Nothing";

const BUCKETS = 65;

function bucketName(bits: number): string {
  if (bits <= 1) return `${bits} B`;
  if (bits <= 10) return `${2 ** (bits - 1)} to ${2 ** bits - 1} B`;
  const round = (bytes: number) => formatBytes(bytes).replace(/\.0+/, "");
  return `${round(2 ** (bits - 1))} to under ${round(2 ** bits)}`;
}

function barColumn(color: string, values: Float64Array): Column {
  const [largest, whole] = [Math.max(...values), sum(values)];
  const cell = (row: number) =>
    values[row] > 0 && (
      <span class="bar">
        <i style={{ width: `${(75 * values[row]) / largest}%`, background: `var(--${color})` }} />
        {formatShare(values[row], whole)}
      </span>
    );
  return { id: color, title: "", hint: "Share", spare: true, cell };
}

export function Sizes() {
  const { scope } = useSession();
  const { rows, columns } = useMemo(() => {
    const [counts, bytes] = [new Float64Array(BUCKETS), new Float64Array(BUCKETS)];
    for (const { size_counts, size_bytes } of scope.threads) {
      for (let bits = 0; bits < size_counts.length; bits++) counts[bits] += size_counts[bits];
      for (let bits = 0; bits < size_bytes.length; bits++) bytes[bits] += size_bytes[bits];
    }
    const [first, last] = [counts.findIndex(Boolean), counts.findLastIndex(Boolean)];
    const columns: Column[] = [
      { id: "size", title: "Size asked for", width: 190, value: (bits) => bits, cell: bucketName },
      figureColumn("count", "Allocations", "count", counts),
      barColumn("series-0", counts),
      figureColumn("bytes", "Allocated", "bytes", bytes),
      barColumn("series-1", bytes),
    ];
    return { rows: [...counts.keys()].filter((bits) => bits >= first && bits <= last), columns };
  }, [scope]);
  return (
    <div class="pane">
      {rows.length > 0 ? <Table rows={rows} columns={columns} sort="size" /> : <Nothing by="count" />}
    </div>
  );
}
