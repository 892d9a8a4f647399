package httpclient

import (
	"bytes"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
)

const certificateDirVar = "SSL_CERT_DIR"

func certificateFileVars() []string {
	return []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}
}

// loadRoots returns the system's authorities and those that env names, or nil if it names none. Go itself reads only two
// of the variables, and none on macOS or Windows.
//
// A file that cannot be read is skipped, since a stale variable meant for another program is common. If the file was
// needed, the handshake's error names the variables.
func loadRoots(env environment) (*x509.CertPool, error) {
	files := certificateFiles(env)
	if len(files) == 0 {
		return nil, nil
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		return nil, fmt.Errorf("reading the system's certificates: %w", err)
	}
	for _, file := range files {
		if data, err := os.ReadFile(file); err == nil {
			addCertificates(pool, data)
		}
	}
	return pool, nil
}

func certificateFiles(env environment) (files []string) {
	for _, name := range certificateFileVars() {
		if file := env.get(name); file != "" {
			files = append(files, file)
		}
	}
	for _, dir := range filepath.SplitList(env.get(certificateDirVar)) {
		entries, _ := os.ReadDir(dir) // skipped like a file that cannot be read
		for _, entry := range entries {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	return files
}

// addCertificates reads data as PEM, and as DER, which is how Windows exports a certificate.
func addCertificates(pool *x509.CertPool, data []byte) {
	pool.AppendCertsFromPEM(bytes.TrimPrefix(data, []byte("\ufeff")))
	if certificate, err := x509.ParseCertificate(data); err == nil {
		pool.AddCert(certificate)
	}
}
