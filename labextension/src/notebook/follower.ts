import type { Notebook } from '@jupyterlab/notebook';

const FOCUS_WATCH_MS = 3000;
const USER_TAKES_OVER = ['wheel', 'touchmove', 'pointerdown', 'keydown'];

/** Scrolls a notebook along with the agent until the user scrolls or types. It never moves the focus. */
export class Follower {
  private isFollowing = true;

  constructor(private notebook: Notebook) {
    for (const type of USER_TAKES_OVER) {
      notebook.node.addEventListener(type, event => this.onUserInput(event), {
        capture: true,
        passive: true
      });
    }
  }

  resume(): void {
    this.isFollowing = true;
  }

  follow(id: string): void {
    this.drawNow(id);
    // At once, and again when the cell and its output have their height.
    for (const delay of [0, 250]) {
      setTimeout(() => this.isFollowing && this.show(id), delay);
    }
  }

  show(id: string): void {
    const index = this.notebook.isDisposed
      ? -1
      : this.notebook.widgets.findIndex(cell => cell.model.id === id);
    if (index >= 0 && this.notebook.isVisible) {
      this.notebook.scrollToItem(index, 'auto').catch(() => undefined);
    }
  }

  /** JupyterLab draws a new cell when the browser is next idle, which in a long notebook can be seconds away. */
  private drawNow(id: string): void {
    const { widgets, notebookConfig, layout } = this.notebook;
    const index = widgets.findIndex(cell => cell.model.id === id);
    const isWaiting = index >= 0 && widgets[index].isPlaceholder();
    if (isWaiting && notebookConfig.windowingMode !== 'full' && this.notebook.isVisible) {
      widgets[index].dataset.windowedListIndex = `${index}`;
      layout.insertWidget(index, widgets[index]);
    }
  }

  private onUserInput(event: Event): void {
    const answersGate = event.type !== 'wheel' && (event.target as Element).closest('.dsagent-gate-widget');
    if (!answersGate) {
      this.isFollowing = false;
    } else if ((event.target as Element).closest('button')) {
      this.takeBackFocus(Date.now() + FOCUS_WATCH_MS);
    }
  }

  /** A gate's button is removed with the focus in it. */
  private takeBackFocus(until: number): void {
    if (document.activeElement === document.body && !this.notebook.isDisposed) {
      this.notebook.activeCell?.node.focus({ preventScroll: true });
    } else if (Date.now() < until) {
      setTimeout(() => this.takeBackFocus(until), 100);
    }
  }
}
