package main

// The file of finished attempts, which lets a run resume. It only grows.

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

type ledger struct {
	lab   *lab
	file  *os.File
	saved map[string]attempt // By key; the latest wins.
}

func openLedger(l *lab, name string) (*ledger, error) {
	if err := os.MkdirAll(filepath.Dir(l.path(name)), 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(l.path(name), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	book := &ledger{l, file, map[string]attempt{}}
	if err := book.read(name); err != nil {
		file.Close()
		return nil, err
	}
	return book, nil
}

func (b *ledger) read(name string) error {
	data, err := io.ReadAll(b.file)
	if err != nil {
		return err
	}
	lines := strings.Split(strings.TrimPrefix(string(data), bom), "\n")
	for i, line := range lines {
		var a attempt
		switch err := json.Unmarshal([]byte(line), &a); {
		case a.Format > formatVersion:
			return fmt.Errorf("%s is in format %d, from a newer lab: use that one, or another -out", name, a.Format)
		case err == nil && a.Format > 0:
			b.saved[a.Key] = a.excused()
		case strings.TrimSpace(line) != "":
			fmt.Fprintf(b.lab.stderr, "%s, line %d, is damaged and was passed over\n", name, i+1)
		}
	}
	if lines[len(lines)-1] != "" { // A crash tore the last line. It must not spoil the next.
		_, err = b.file.WriteString("\n")
	}
	return err
}

func (b *ledger) add(a attempt) error {
	line, err := json.Marshal(a)
	if err == nil {
		_, err = b.file.WriteString(b.lab.redact(string(line)) + "\n")
	}
	return err
}
