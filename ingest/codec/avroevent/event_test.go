package avroevent

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"weir/ingest"
)

var sampleHeaders = []ingest.Header{{Key: "k", Value: "v"}}

func TestDatumEncoding(t *testing.T) {
	const datum = "\x02\x02k\x02v\x00\x04hi"
	if got := Append(nil, sampleHeaders, []byte("hi")); string(got) != datum {
		t.Errorf("got %q, expected %q", got, datum)
	}
	var d Decoder
	// In the second datum, the header block has a negative count followed by its size.
	for _, datum := range []string{datum, "\x01\x08\x02k\x02v\x00\x04hi"} {
		e, unread, err := d.Decode([]byte(datum + "more"))
		if err != nil || string(e.Body) != "hi" || !slices.Equal(e.Headers, sampleHeaders) || string(unread) != "more" {
			t.Errorf("%q: got %v, %q, %v", datum, e, unread, err)
		}
		for end := range len(datum) {
			if _, _, err := d.Decode([]byte(datum[:end])); !errors.Is(err, ErrMalformed) {
				t.Errorf("%q: got %v, expected ErrMalformed", datum[:end], err)
			}
		}
	}
	if _, _, err := d.Decode(Append(nil, make([]ingest.Header, MaxHeaders+1), nil)); !errors.Is(err, ErrTooManyHeaders) {
		t.Errorf("got %v, expected ErrHeaders", err)
	}
}

func TestDecoderSharesStringsButNotSlices(t *testing.T) {
	var d Decoder
	datum := Append(nil, sampleHeaders, []byte("hi"))
	first, _, _ := d.Decode(datum)
	first.SetHeader("k", "changed")
	second, _, _ := d.Decode(datum)
	first.SetHeader("added", "")
	if !slices.Equal(second.Headers, sampleHeaders) {
		t.Errorf("got %v, expected %v", second.Headers, sampleHeaders)
	}
	if allocations := testing.AllocsPerRun(1000, func() { _, _, _ = d.Decode(datum) }); allocations > 0 {
		t.Errorf("got %v allocations per event, expected 0", allocations)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(Append(nil, sampleHeaders, []byte("hi")))
	f.Add([]byte("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, datum []byte) {
		var d Decoder
		e, _, err := d.Decode(datum)
		if err != nil {
			return
		}
		decoded, unread, err := d.Decode(Append(nil, e.Headers, e.Body))
		if err != nil || len(unread) > 0 || !bytes.Equal(decoded.Body, e.Body) || !slices.Equal(decoded.Headers, e.Headers) {
			t.Fatalf("got %v and error %v after a round trip, expected %v", decoded, err, e)
		}
	})
}
