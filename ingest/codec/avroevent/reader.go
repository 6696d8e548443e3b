package avroevent

import "encoding/binary"

// Reader decodes Avro values from the start of Unread. After an error it returns zero
// values, so the caller can check Err once, at the end.
type Reader struct {
	Unread []byte
	Err    error
}

// SetError sets Err to err and discards the unread data, unless Err is already set.
func (r *Reader) SetError(err error) {
	if r.Err == nil {
		r.Unread, r.Err = nil, err
	}
}

// ReadLong reads a long, an int, an enum or the index of a union.
func (r *Reader) ReadLong() int64 {
	n, size := binary.Varint(r.Unread)
	if size <= 0 {
		r.SetError(ErrMalformed)
		return 0
	}
	r.Unread = r.Unread[size:]
	return n
}

// ReadFixed reads n bytes, and does not copy them.
func (r *Reader) ReadFixed(n int64) []byte {
	if n < 0 || n > int64(len(r.Unread)) {
		r.SetError(ErrMalformed)
		return nil
	}
	value := r.Unread[:n:n]
	r.Unread = r.Unread[n:]
	return value
}

// ReadBytes reads bytes or a string, and does not copy them.
func (r *Reader) ReadBytes() []byte { return r.ReadFixed(r.ReadLong()) }

// IterateItems yields once for each item of a map or an array, which the loop body must read.
func (r *Reader) IterateItems(yield func() bool) {
	for n := r.ReadLong(); n != 0; n = r.ReadLong() {
		if n < 0 {
			n = -n
			r.ReadLong() // the size of the block
		}
		for ; n > 0; n-- {
			if r.Err != nil || !yield() {
				return
			}
		}
	}
}
