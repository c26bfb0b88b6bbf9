import { type Choices, undecided, verdict } from './review';
import type { Action, Gate } from '../protocol';

export type Decision = { gate: string; action: Action; text: string; aside: string; declined: number[] };

/** What the user has typed and chosen at the open gate. The panel and the notebook show the same one. */
export class GateState {
  edited: string;
  feedback = '';
  choices: Choices = {};
  private sentFeedback = '';

  constructor(
    public gate: Gate,
    private send: (decision: Decision) => void
  ) {
    this.edited = gate.subject;
  }

  get open(): number[] {
    return undecided(this.gate.changes.length, this.choices);
  }

  get isPartial(): boolean {
    return Object.values(this.choices).includes('reject');
  }

  /** What would be lost if the gate closed now. */
  get unsent(): string {
    return this.feedback === this.sentFeedback ? '' : this.feedback;
  }

  decide(action: Action, text = this.feedback, declined: number[] = []): void {
    const aside = action === 'feedback' ? this.edited : this.feedback;
    this.sentFeedback = this.feedback;
    this.send({ gate: this.gate.id, action, text, aside, declined });
  }

  /** What stands in the text box goes along. */
  pick(option: string): void {
    this.decide('feedback', [option, this.feedback.trim()].filter(Boolean).join('\n'));
  }

  /** A choice can be changed until the last one is made, which settles the gate. */
  choose(index: number, choice: 'accept' | 'reject'): void {
    this.choices = { ...this.choices, [index]: this.choices[index] === choice ? undefined : choice };
    if (!this.open.length) {
      this.settle(choice);
    }
  }

  settle(rest: 'accept' | 'reject'): void {
    const { action, declined } = verdict(this.gate.changes.length, this.choices, rest);
    this.decide(action, this.feedback, declined);
  }
}
