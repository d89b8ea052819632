package link

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/brinemesh/brine/internal/codec"
)

// A frame is one byte for its kind, four for the length of its body (big-endian), and the body.
const (
	kindCBOR  = 1
	kindZstd  = 2 // CBOR, compressed
	kindError = 3 // text
	frameHead = 5
)

const (
	compressFrom = 1 << 10
	zstdWindow   = 256 << 10
	// firstRead is the most that is allocated for a body before any of it has come.
	firstRead = 16 << 10
)

// ErrTooLarge is wrapped by the error for a message over the stream's limit.
var ErrTooLarge = errors.New("message too large")

// The coders are pooled, so an idle process holds none.
var encoders, decoders sync.Pool

func encodeFrame(v any, limit int, compress bool) ([]byte, error) {
	buf := bytes.NewBuffer(make([]byte, frameHead, 128))
	if err := codec.Append(buf, v); err != nil {
		return nil, err
	}
	frame := buf.Bytes()
	size := len(frame) - frameHead
	if size > limit {
		return nil, tooLarge(limit)
	}
	if compress && size >= compressFrom {
		packed, err := deflate(frame[frameHead:], make([]byte, frameHead, frameHead+size/4))
		if err == nil && len(packed) < len(frame) {
			return seal(packed, kindZstd), nil
		}
	}
	return seal(frame, kindCBOR), nil
}

func errorFrame(text string) []byte {
	return seal(append(make([]byte, frameHead), text...), kindError)
}

func seal(frame []byte, kind byte) []byte {
	frame[0] = kind
	binary.BigEndian.PutUint32(frame[1:], uint32(len(frame)-frameHead))
	return frame
}

func decodeFrame(r io.Reader, limit int, v any) error {
	var head [frameHead]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return err
	}
	kind, size := head[0], int64(binary.BigEndian.Uint32(head[1:]))
	switch kind {
	case kindCBOR, kindZstd:
	case kindError:
		limit = maxFailText
	default:
		return fmt.Errorf("malformed message: unknown frame kind %d", kind)
	}
	if size > int64(limit) {
		return tooLarge(limit)
	}
	body, err := readBody(r, int(size))
	if err == nil && kind == kindZstd {
		body, err = inflate(body, limit)
	}
	switch {
	case err != nil:
		return err
	case kind == kindError:
		return &RemoteError{Text: string(body)}
	case v == nil:
		return nil
	}
	if err := codec.Unmarshal(body, v); err != nil {
		return malformed(err)
	}
	return nil
}

// readBody allocates in step with what arrives, not with what was announced.
func readBody(r io.Reader, size int) ([]byte, error) {
	var body []byte
	for len(body) < size {
		grown := make([]byte, min(size, max(firstRead, 4*len(body))))
		if _, err := io.ReadFull(r, grown[copy(grown, body):]); errors.Is(err, io.EOF) {
			return nil, io.ErrUnexpectedEOF
		} else if err != nil {
			return nil, err
		}
		body = grown
	}
	return body, nil
}

func deflate(src, dst []byte) (_ []byte, err error) {
	encoder, _ := encoders.Get().(*zstd.Encoder)
	if encoder == nil {
		encoder, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(zstdWindow), zstd.WithLowerEncoderMem(true), zstd.WithEncoderCRC(false))
		if err != nil {
			return nil, err
		}
	}
	defer encoders.Put(encoder)
	return encoder.EncodeAll(src, dst), nil
}

func inflate(src []byte, limit int) (_ []byte, err error) {
	decoder, _ := decoders.Get().(*zstd.Decoder)
	if decoder == nil {
		decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(zstdWindow))
		if err != nil {
			return nil, err
		}
	}
	defer decoders.Put(decoder)
	// Streaming, unlike DecodeAll, does not trust the size in the zstd header.
	if err := decoder.Reset(bytes.NewReader(src)); err != nil {
		return nil, malformed(err)
	}
	body, err := io.ReadAll(io.LimitReader(decoder, int64(limit)+1))
	if err != nil {
		return nil, malformed(err)
	}
	if len(body) > limit {
		return nil, tooLarge(limit)
	}
	return body, nil
}

func tooLarge(limit int) error { return fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, limit) }

// malformed does not wrap err, which may be an io.EOF that is not the stream's.
func malformed(err error) error { return errors.New("malformed message: " + err.Error()) }
