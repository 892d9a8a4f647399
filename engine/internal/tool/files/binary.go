package files

import (
	"bytes"
	"fmt"
	"net/http"
)

// mediaType returns the MIME type of an image or a PDF, and "" for anything else.
func mediaType(data []byte) string {
	switch mime := http.DetectContentType(data); mime {
	case "image/png", "image/jpeg", "image/webp", "application/pdf":
		return mime
	case "image/gif", "image/bmp":
		// Their magic numbers are plain letters, with which a text can start too.
		if bytes.IndexByte(data[:min(len(data), 64)], 0) >= 0 {
			return mime
		}
	}
	return ""
}

// describeBinary names a file by the start of its data.
func describeBinary(head []byte, size int64) string {
	kind := http.DetectContentType(head)
	for _, known := range []struct {
		at         int
		mark, kind string
	}{
		{0, "\x7fELF", "ELF program or library"},
		{0, "MZ", "Windows program or library"},
		{0, "\xcf\xfa\xed\xfe", "Mach-O program or library"},
		{0, "\xca\xfe\xba\xbe", "Java class or Mach-O program"},
		{0, "SQLite format 3", "SQLite database"},
		{0, "PK\x03\x04", "zip archive, which Office documents and jars also are"},
		{0, "\xd0\xcf\x11\xe0", "old Office document"},
		{0, "\x28\xb5\x2f\xfd", "zstd archive"},
		{0, "\xfd7zXZ", "xz archive"},
		{0, "BZh", "bzip2 archive"},
		{0, "7z\xbc\xaf", "7z archive"},
		{0, "!<arch>", "ar archive"},
		{0, "PAR1", "Parquet table"},
		{0, "II*\x00", "TIFF image"},
		{0, "MM\x00*", "TIFF image"},
		{4, "ftypheic", "HEIC image"},
		{4, "ftypavif", "AVIF image"},
		{257, "ustar", "tar archive"},
	} {
		if bytes.HasPrefix(head[min(known.at, len(head)):], []byte(known.mark)) {
			kind = known.kind
			break
		}
	}
	if kind == "application/octet-stream" || bytes.HasPrefix([]byte(kind), []byte("text/")) {
		kind = "of no known kind, or text that is not UTF-8"
	}
	return fmt.Sprintf("a binary file (%s; %d bytes)", kind, size)
}
