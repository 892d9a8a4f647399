package model

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // a format that Fit converts
	"image/jpeg"
	"image/png"
	"io"
	"runtime/debug"

	_ "golang.org/x/image/bmp"  // a format that Fit converts
	_ "golang.org/x/image/tiff" // a format that Fit converts
	_ "golang.org/x/image/webp" // a format that Fit converts

	"bulkhead/internal/budget"
)

const (
	// maxImageEdge is the most pixels on a side that Anthropic takes in a request with many images.
	maxImageEdge = 2000
	// maxImageBytes keeps an image, once in base64, under the 4 MB that the strictest provider takes.
	maxImageBytes = 2800 << 10
	// maxImagePixels bounds the time that one image takes, and maxImageMemory the memory that decoding it takes.
	maxImagePixels = 64 << 20
	maxImageMemory = 768 << 20
	// sharedImageMemory is for all the images that are being fitted. One that needs more runs alone.
	sharedImageMemory = 256 << 20
	// collectAbove is the memory for one image that is worth a garbage collection of its own.
	collectAbove = 64 << 20
)

// NewImageBudget returns the budget that all calls of Fit in a process share.
func NewImageBudget() *budget.Budget { return budget.New(sharedImageMemory, 0) }

func imageSize(data []byte) (image.Config, string, error) {
	size, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err == nil && (size.Width <= 0 || size.Height <= 0) {
		err = errors.New("the image has no pixels")
	}
	return size, format, err
}

func fitImage(ctx context.Context, images *budget.Budget, p Part, size image.Config, format string) (Part, error) {
	tooLarge := Describe(p, fmt.Sprintf("at %d×%d pixels it is too large to scale", size.Width, size.Height))
	if size.Width > maxImagePixels/size.Height {
		return tooLarge, nil
	}
	memory := decodingMemory(p.Data, size, format)
	if memory > maxImageMemory {
		return tooLarge, nil
	}
	return budget.Run(ctx, images, memory+scalingMemory(size), func() (Part, error) {
		if memory > collectAbove {
			// Without a collection now, the next image would be decoded while this one's memory is still in use.
			defer debug.FreeOSMemory()
		}
		fitted := convertImage(ctx, p, format)
		// A decoder reports a cancelled read as a damaged image.
		return fitted, ctx.Err()
	})
}

// convertImage gives up soon after ctx ends, and its result then means nothing.
func convertImage(ctx context.Context, p Part, format string) Part {
	// Even an image that needs no change is decoded: one that is cut short would fail every later request.
	img, _, err := image.Decode(stoppableReader{ctx, bytes.NewReader(p.Data)})
	if err != nil || img.Bounds().Empty() {
		return Describe(p, "the image is damaged, or animated in a way that cannot be read")
	}
	edge := max(img.Bounds().Dx(), img.Bounds().Dy())
	if (format == "png" || format == "jpeg") && edge <= maxImageEdge && len(p.Data) <= maxImageBytes {
		p.MIME = "image/" + format
		return p
	}
	turn := 1
	if format == "jpeg" {
		turn = orientation(p.Data)
	}
	for edge = min(edge, maxImageEdge); ctx.Err() == nil; edge = edge * 3 / 4 {
		small := upright(shrink(ctx, img, edge), turn)
		// Screenshots stay sharp as PNG. Photographs are too large that way.
		if format != "jpeg" {
			out := &encoded{ctx: ctx}
			if err := png.Encode(out, small); err == nil {
				p.MIME, p.Data = "image/png", out.data
				return p
			}
		}
		out := &encoded{ctx: ctx}
		err := jpeg.Encode(out, onWhite(small), &jpeg.Options{Quality: 85})
		if err == nil {
			p.MIME, p.Data = "image/jpeg", out.data
			return p
		}
		if !errors.Is(err, errTooManyBytes) {
			break
		}
	}
	return Describe(p, "the image could not be converted")
}

// stoppableReader fails once ctx has ended, which stops a decoder that reads as it goes.
type stoppableReader struct {
	ctx context.Context
	r   io.Reader
}

func (s stoppableReader) Read(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.r.Read(p)
}

var errTooManyBytes = errors.New("the encoded image is too large")

// encoded collects an encoder's output, and fails once it is of no use: past maxImageBytes, or after ctx has ended.
type encoded struct {
	ctx  context.Context
	data []byte
}

func (e *encoded) Write(p []byte) (int, error) {
	if err := e.ctx.Err(); err != nil {
		return 0, err
	}
	if len(e.data)+len(p) > maxImageBytes {
		return 0, errTooManyBytes
	}
	e.data = append(e.data, p...)
	return len(p), nil
}
