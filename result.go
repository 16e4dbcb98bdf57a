package main

// What a call returns. Every layer, from one HTTP attempt up, returns this same type.

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"strings"
)

// A result is the JSON object that the caller reads. The short fields come
// first, because clients cut long output at the end.
type result struct {
	ID      string `json:"id,omitempty"` // Of a task in a batch.
	Success bool   `json:"success"`
	*failure
	FinishReason string   `json:"finish_reason,omitempty"`
	Model        string   `json:"model,omitempty"`
	Usage        *usage   `json:"usage"`
	Rounds       int64    `json:"rounds,omitempty"`
	Vote         *vote    `json:"vote,omitempty"`
	Notes        []string `json:"notes,omitempty"`
	Results      []result `json:"results,omitempty"` // Of a batch's tasks.
	Content      string   `json:"content,omitempty"` // After a failure, the text that had arrived.

	thought  bool // The model thought, though it was told not to.
	stopSent bool // The request had stop sequences.
}

type usage struct {
	PromptTokens     int64 `json:"prompt_tokens"`
	CompletionTokens int64 `json:"completion_tokens"`
	TotalTokens      int64 `json:"total_tokens"`
}

// plus adds two usages. Nil means that the provider reported none.
func (u *usage) plus(v *usage) *usage {
	if u == nil || v == nil {
		return cmp.Or(u, v)
	}
	return &usage{u.PromptTokens + v.PromptTokens, u.CompletionTokens + v.CompletionTokens, u.TotalTokens + v.TotalTokens}
}

// note tells the caller, once, something that it could not otherwise know.
func (r *result) note(format string, args ...any) {
	if line := fmt.Sprintf(format, args...); !slices.Contains(r.Notes, line) {
		r.Notes = append(r.Notes, line)
	}
}

func (r *result) noteIgnored(names []string) {
	if len(names) > 0 {
		r.note("Ignored, as this tool has no such argument: %s.", strings.Join(names, ", "))
	}
}

// absorb takes in the cost of another request of the same task.
func (r *result) absorb(other result) {
	r.Usage, r.Model, r.thought = r.Usage.plus(other.Usage), cmp.Or(r.Model, other.Model), r.thought || other.thought
}

// sealed returns r as it may leave the server: complete, and without the key.
func (r result) sealed(key string) result {
	r.Success = r.failure == nil
	if r.failure != nil {
		f := *r.failure // Other results may share it.
		f.Text = blankKey(f.Text, key)
		f.Message, f.Errors = f.Text, blankKeyInEach(f.Errors, key)
		r.failure = &f
	}
	if r.Vote != nil {
		r.Vote.Answer = blankKey(r.Vote.Answer, key)
		for i, c := range r.Vote.Tally {
			r.Vote.Tally[i].Answer = blankKey(c.Answer, key)
		}
	}
	for i, part := range r.Results {
		r.Results[i] = part.sealed(key)
	}
	r.ID, r.FinishReason, r.Model = blankKey(r.ID, key), blankKey(r.FinishReason, key), blankKey(r.Model, key)
	r.Notes, r.Content = blankKeyInEach(r.Notes, key), blankKey(r.Content, key)
	return r
}

func blankKeyInEach(texts []string, key string) (blanked []string) {
	for _, text := range texts {
		blanked = append(blanked, blankKey(text, key))
	}
	return blanked
}

// output is r as a tool's output. The log gets no text, not even an error's,
// since providers quote the prompt in those.
func (r result) output() toolOutput {
	log := []slog.Attr{slog.Bool("success", r.Success)}
	if r.failure != nil {
		log = append(log, slog.String("type", r.Type), slog.String("action", r.Action), slog.Int("status", r.Status))
	}
	if r.Usage != nil {
		log = append(log, slog.Int64("prompt_tokens", r.Usage.PromptTokens), slog.Int64("completion_tokens", r.Usage.CompletionTokens),
			slog.Int64("total_tokens", r.Usage.TotalTokens))
	}
	return toolOutput{text: string(encode(r)), failed: !r.Success, log: log}
}
