package store

import (
	"compress/flate"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
)

// errRead marks a failure to fetch a segment, which says nothing about what is stored.
var errRead = errors.New("read segment")

// readRuns merges runs, holding one segment of each at a time.
func (s *segmented) readRuns(ctx context.Context, runs []run) cursor {
	cursors := make([]cursor, len(runs))
	for i, r := range runs {
		cursors[i] = streamCursor(flate.NewReader(&runReader{ctx: ctx, medium: s.medium, run: r}))
	}
	return merged(cursors...)
}

type runReader struct {
	ctx    context.Context
	medium medium
	run    run
	next   int
	unread []byte
}

func (r *runReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		if r.next == len(r.run.Sums) {
			return 0, io.EOF
		}
		name := r.run.segment(r.next)
		data, err := r.medium.read(r.ctx, name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return 0, missing(name)
		case err != nil:
			return 0, fmt.Errorf("%w %s: %w", errRead, name, err)
		case checksum(data) != r.run.Sums[r.next]:
			return 0, damage("segment " + name + " does not match its checksum")
		}
		r.unread = data
		r.next++
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// compressors are reused, as each takes over a megabyte, and most runs a few kilobytes.
var compressors = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.BestSpeed) // fails only for an unknown level
	return w
}}

// writeRun stores the records, holding one segment at a time. No head names them yet.
func (s *segmented) writeRun(ctx context.Context, id string, records cursor) (run, error) {
	w := &runWriter{ctx: ctx, medium: s.medium, limit: s.limits.segment, run: run{ID: id}}
	deflate := compressors.Get().(*flate.Writer)
	defer compressors.Put(deflate)
	deflate.Reset(w)
	var buf []byte
	err := records.each(func(r record) error {
		buf = r.appendTo(buf[:0])
		_, err := deflate.Write(buf)
		return err
	})
	if err == nil {
		err = deflate.Close()
	}
	if err == nil {
		err = w.flush()
	}
	if err != nil {
		s.remove(ctx, segmentsOf(w.run))
	}
	return w.run, err
}

type runWriter struct {
	ctx     context.Context
	medium  medium
	limit   int
	run     run
	pending []byte
}

func (w *runWriter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if len(w.pending) == w.limit {
			if err := w.flush(); err != nil {
				return 0, err
			}
		}
		n := min(len(rest), w.limit-len(w.pending))
		w.pending, rest = append(w.pending, rest[:n]...), rest[n:]
	}
	return len(p), nil
}

func (w *runWriter) flush() error {
	name, data := w.run.segment(len(w.run.Sums)), w.pending
	// Counted first, because a write that fails may still leave something to remove.
	w.run.Sums = append(w.run.Sums, checksum(data))
	w.run.Size += len(data)
	w.pending = data[:0]
	if err := w.medium.write(w.ctx, name, data); err != nil {
		return fmt.Errorf("write a segment: %w", err)
	}
	return nil
}
