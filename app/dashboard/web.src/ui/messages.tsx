// Toasts, and the question that is asked before something is lost.
import { X } from "lucide-preact";
import { store } from "../state/store";

export interface Question {
  title: string;
  text: string;
  yes: string;
}

const TOAST_MS = { good: 4000, bad: 15_000 };
const toasts = store<{ text: string; tone: keyof typeof TOAST_MS }[]>([]);
const asked = store<(Question & { answer: (yes: boolean) => void }) | undefined>(undefined);

const dismiss = (gone: object) => toasts.set(toasts.get().filter((shown) => shown !== gone));

export function toast(text: string, tone: keyof typeof TOAST_MS = "good"): void {
  const shown = { text, tone };
  toasts.set([...toasts.get().slice(-2), shown]);
  setTimeout(() => dismiss(shown), TOAST_MS[tone]);
}

export const confirmed = (question: Question) =>
  new Promise<boolean>((answer) => asked.set({ ...question, answer }));

export function Messages() {
  const question = asked.use();
  return (
    <>
      <div class="toasts" role="status">
        {toasts.use().map((shown) => (
          <div class={`toast ${shown.tone}`}>
            <span>{shown.text}</span>
            <button class="button quiet square" aria-label="Dismiss" onClick={() => dismiss(shown)}>
              <X size={16} aria-hidden />
            </button>
          </div>
        ))}
      </div>
      {question && (
        <dialog
          aria-labelledby="question"
          ref={(dialog) =>
            void (dialog && !dialog.open && queueMicrotask(() => dialog.showModal()))
          }
          onClose={({ currentTarget }) => {
            asked.set(undefined);
            question.answer(currentTarget.returnValue === "yes");
          }}
        >
          <h2 id="question">{question.title}</h2>
          <p>{question.text}</p>
          <form method="dialog" class="row end">
            <button class="button">Go back</button>
            <button class="button danger" value="yes">
              {question.yes}
            </button>
          </form>
        </dialog>
      )}
    </>
  );
}
