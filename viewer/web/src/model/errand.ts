/** Work that goes on in slices between the user's actions, and is finished at once when its result is needed. */
export class Errand<Result> {
  private outcome: IteratorResult<void, Result> | undefined;

  constructor(private readonly slices: Generator<void, Result>) {
    const carryOn = () => this.step().done || setTimeout(carryOn);
    setTimeout(carryOn);
  }

  result(): Result {
    for (;;) {
      const outcome = this.step();
      if (outcome.done) return outcome.value;
    }
  }

  private step(): IteratorResult<void, Result> {
    if (!this.outcome?.done) this.outcome = this.slices.next();
    return this.outcome;
  }
}
