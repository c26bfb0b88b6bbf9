/** All that the user can ask a notebook's agent for. */

import type { ICellModel } from '@jupyterlab/cells';
import { NotebookActions } from '@jupyterlab/notebook';
import { type JSONObject, UUID } from '@lumino/coreutils';

import type { Pointed } from './logic/chips';
import type { Request } from './logic/outbox';
import type { AgentModel } from './model';
import { isAsWritten, tagOf } from './notebook/metadata';
import { cellWithId, describeWithOutput } from './notebook/reading';
import type { ShownRequest } from './protocol';

/** What stands in the composer. At a question, it is the answer. */
export function sendDraft(model: AgentModel, later = false): void {
  const { draft, atGate } = model;
  if (!draft.text.trim()) {
    return;
  }
  if (atGate?.gate.kind === 'question' && !later && draft.mode !== 'ask') {
    atGate.pick(draft.text);
    model.update({ draft: { ...draft, text: '' } });
    return;
  }
  const request = { id: UUID.uuid4(), ...draft, ...model.chips.take() };
  if (draft.mode !== 'ask' && !model.isBusy && !request.after) {
    model.sync.followToEnd();
  }
  model.update({ draft: { ...draft, text: '', images: [] }, problem: '' });
  void model.outbox.submit(request, later);
}

export function askAbout(model: AgentModel, cell: ICellModel, purpose: 'Fix' | 'Explain'): void {
  const fields = { about: describeWithOutput(cell), ask_only: purpose === 'Explain' };
  command(model, `${purpose} ${model.labelOf(cell.id)}`, fields);
}

/** Returns the request's id. */
export function changeInPlace(model: AgentModel, pointed: Pointed, text: string): string {
  return command(
    model,
    `Change ${model.labelOf(pointed.cell)}`,
    { in_place: true },
    { text, pointed: [pointed] }
  );
}

export function tidy(model: AgentModel, wish: string): void {
  command(model, 'Tidy', { tidy: true }, { text: wish });
}

export function goOn(model: AgentModel): void {
  command(model, 'Continue', { prompt: 'continue' });
}

export async function regenerate(model: AgentModel, id: string): Promise<void> {
  const view = model.sync.view;
  const cell = view?.content.widgets.find(widget => widget.model.id === id);
  if (!view || !cell || model.isBusy) {
    return;
  }
  if (cell.model.type === 'code') {
    model.regenerating = id;
    await NotebookActions.runCells(view.content, [cell], view.sessionContext);
    model.regenerating = null;
  } else {
    const typed = cell.model.sharedModel.getSource().replace(/^> ?/gm, '');
    const prompt = (isAsWritten(cell.model) && tagOf(cell.model)?.prompt) || typed;
    command(model, 'Regenerate', { prompt, cell: id, workflow: tagOf(cell.model)?.workflow ?? false });
  }
}

/** From the panel. A request that failed early, or was asked in another notebook, has no cell here. */
export async function regenerateRequest(model: AgentModel, { id, cell }: ShownRequest): Promise<void> {
  if (cell && cellWithId(model.context.model, cell)) {
    await regenerate(model, cell);
  } else if (!model.isBusy) {
    command(model, 'Regenerate', { regenerate: id });
  }
}

export async function runStale(model: AgentModel): Promise<void> {
  const [view, ids] = [model.sync.view, await model.stale.toRun()];
  if (view) {
    const cells = view.content.widgets.filter(cell => ids.includes(cell.model.id));
    await NotebookActions.runCells(view.content, cells, view.sessionContext);
  }
}

function command(model: AgentModel, label: string, fields: JSONObject, more: Partial<Request> = {}): string {
  const id = UUID.uuid4();
  const empty: Request = { id, text: '', images: [], mode: 'agent', pointed: [] };
  void model.outbox.submit({ ...empty, ...more, command: { label, fields } });
  return id;
}
