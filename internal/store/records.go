package store

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"slices"
)

// maxField bounds a key or a value.
const maxField = 1 << 30

// record is a key with its value, which is nil for a deletion. It is stored as the key's length, the value's length
// plus one (or 0 for a deletion), both as unsigned varints, and then the two.
type record struct{ key, value []byte }

func (r record) appendTo(buf []byte) []byte {
	size := len(r.value)
	if r.value != nil {
		size++
	}
	buf = binary.AppendUvarint(buf, uint64(len(r.key)))
	buf = binary.AppendUvarint(buf, uint64(size))
	return append(append(buf, r.key...), r.value...)
}

// cursor gives records in key order, and io.EOF after the last. A record is valid until the next call.
type cursor func() (record, error)

func (next cursor) each(do func(record) error) error {
	for {
		r, err := next()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a broken connection, not the end
			return nil
		}
		if err == nil {
			err = do(r)
		}
		if err != nil {
			return err
		}
	}
}

func batchCursor(batch map[string][]byte) cursor {
	keys := slices.Sorted(maps.Keys(batch))
	return func() (record, error) {
		if len(keys) == 0 {
			return record{}, io.EOF
		}
		key := keys[0]
		keys = keys[1:]
		return record{[]byte(key), batch[key]}, nil
	}
}

func streamCursor(stream io.Reader) cursor {
	in := bufio.NewReader(stream)
	buf := []byte{} // not nil, which would make an empty value a deletion
	return func() (record, error) {
		keySize, err := binary.ReadUvarint(in)
		if err != nil {
			return record{}, err
		}
		size, err := binary.ReadUvarint(in)
		if err != nil {
			return record{}, midRecord(err)
		}
		if keySize > maxField || size > maxField+1 {
			return record{}, damage("a record has an impossible length")
		}
		total := int(keySize + max(size, 1) - 1)
		buf = slices.Grow(buf[:0], total)[:total]
		if _, err := io.ReadFull(in, buf); err != nil {
			return record{}, midRecord(err)
		}
		if size == 0 {
			return record{key: buf}, nil
		}
		return record{buf[:keySize], buf[keySize:]}, nil
	}
}

func midRecord(err error) error {
	if errors.Is(err, errRead) || errors.Is(err, ErrDamaged) {
		return err
	}
	return damage("a record is cut short")
}

// merged joins cursors, given oldest first. Of the records for one key it gives the newest.
func merged(cursors ...cursor) cursor {
	type source struct {
		next        cursor
		record      record
		spent, done bool
	}
	sources := make([]*source, len(cursors))
	for i, next := range cursors {
		sources[i] = &source{next: next, spent: true}
	}
	return func() (record, error) {
		var least *source
		for _, s := range sources {
			if s.spent && !s.done {
				var err error
				s.record, err = s.next()
				if s.done = err == io.EOF; err != nil && !s.done { //nolint:errorlint // as in each
					return record{}, err
				}
			}
			if !s.done && (least == nil || bytes.Compare(s.record.key, least.record.key) <= 0) {
				least = s
			}
		}
		if least == nil {
			return record{}, io.EOF
		}
		for _, s := range sources {
			s.spent = bytes.Equal(s.record.key, least.record.key)
		}
		return least.record, nil
	}
}

// live leaves out deletions, for when nothing older remains that they could hide.
func live(next cursor) cursor {
	return func() (record, error) {
		for {
			if r, err := next(); err != nil || r.value != nil {
				return r, err
			}
		}
	}
}
