/** The code editor, which can mark a line with an error. */

import { completeFromList } from "@codemirror/autocomplete";
import { javascript, javascriptLanguage } from "@codemirror/lang-javascript";
import { HighlightStyle, ensureSyntaxTree, syntaxHighlighting } from "@codemirror/language";
import { Prec, StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, WidgetType, keymap } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { basicSetup } from "codemirror";
import * as wefter from "wefter";

import { box } from "../../ui/dom";
import type { Problem } from "./run";

const COLORS = HighlightStyle.define([
  { tag: tags.comment, class: "tok-comment" },
  { tag: tags.string, class: "tok-string" },
  { tag: tags.keyword, class: "tok-keyword" },
  { tag: [tags.number, tags.bool], class: "tok-number" },
  { tag: [tags.function(tags.variableName), tags.function(tags.propertyName)], class: "tok-function" },
]);

class Message extends WidgetType {
  constructor(private readonly text: string) {
    super();
  }

  toDOM(): HTMLElement {
    return box("cm-problem", this.text);
  }
}

const setMarks = StateEffect.define<DecorationSet>();

/** An edit clears them. */
const marks = StateField.define({
  create: () => Decoration.none,
  update: (old: DecorationSet, { effects, docChanged }) =>
    effects.find((effect) => effect.is(setMarks))?.value ?? (docChanged ? Decoration.none : old),
  provide: (field) => EditorView.decorations.from(field),
});

const completions = (names: string[], type: string): ReturnType<typeof completeFromList> =>
  completeFromList(names.map((label) => ({ label, type })));
const functions = completions([...Object.keys(wefter), "show", "device"], "function");
const methods = completions(Object.getOwnPropertyNames(wefter.Tensor.prototype), "method");
const complete: typeof methods = (context) => (context.matchBefore(/[^\d\s]\.\w*/) ? methods : functions)(context);

export class Editor implements Disposable {
  private readonly view: EditorView;

  constructor(parent: HTMLElement, doc: string, run: () => void) {
    const extensions = [
      Prec.highest(keymap.of([{ key: "Mod-Enter", run: () => (run(), true) }])),
      basicSetup,
      javascript(),
      javascriptLanguage.data.of({ autocomplete: complete }),
      syntaxHighlighting(COLORS),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": "Code" }),
      marks,
    ];
    this.view = new EditorView({ parent, doc, extensions });
  }

  get code(): string {
    return this.view.state.doc.toString();
  }

  set code(insert: string) {
    this.view.dispatch({ changes: { from: 0, to: this.view.state.doc.length, insert } });
  }

  /** Shows the problem under its line, if it has one. */
  mark(problem: Problem | undefined): void {
    const { doc } = this.view.state;
    const number = problem?.line ?? (problem?.isSyntax ? this.firstSyntaxError() : undefined);
    if (!problem || number === undefined) {
      this.view.dispatch({ effects: setMarks.of(Decoration.none) });
      return;
    }
    const { from, to } = doc.line(Math.min(number, doc.lines));
    const line = Decoration.line({ class: "cm-faulty" }).range(from);
    const message = Decoration.widget({ widget: new Message(problem.message), block: true, side: 1 }).range(to);
    this.view.dispatch({ effects: setMarks.of(Decoration.set([line, message])) });
  }

  /** A JavaScript engine does not say where code fails to parse, but the editor's parser does. */
  private firstSyntaxError(): number | undefined {
    const { state } = this.view;
    const cursor = ensureSyntaxTree(state, state.doc.length)?.cursor();
    while (cursor?.next()) if (cursor.type.isError) return state.doc.lineAt(cursor.from).number;
    return undefined;
  }

  [Symbol.dispose](): void {
    this.view.destroy();
  }
}
