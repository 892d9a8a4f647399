package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"time"
)

// file is an entry of an archive. It has no owner and no time, which would differ from build to build.
type file struct {
	name string
	mode fs.FileMode
	data []byte
}

// stamp is the time of every entry. Zip cannot hold one before 1980.
func stamp() time.Time { return time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC) }

func (t target) pack(files []file) ([]byte, error) {
	write := writeTarGz
	if t.os == "windows" {
		write = writeZip
	}
	var b bytes.Buffer
	err := write(&b, files)
	return b.Bytes(), err
}

func writeTarGz(w io.Writer, files []file) error {
	compressed, err := gzip.NewWriterLevel(w, gzip.BestCompression)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(compressed)
	for _, f := range files {
		header := &tar.Header{Name: f.name, Mode: int64(f.mode), Size: int64(len(f.data)), ModTime: stamp()}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(f.data); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

func writeZip(w io.Writer, files []file) error {
	archive := zip.NewWriter(w)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: stamp()}
		header.SetMode(f.mode)
		entry, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := entry.Write(f.data); err != nil {
			return err
		}
	}
	return archive.Close()
}
