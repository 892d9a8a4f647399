package permission

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bulkhead/engine/internal/permission/fspath"
)

// homeCredentials lists, one a line and relative to the home folder, where well-known programs keep credentials. A folder
// covers what is in it.
const homeCredentials = `
.ssh
.gnupg
.password-store
.netrc
_netrc
.authinfo
.git-credentials
.config/git/credentials
.config/gh
.config/hub
.config/glab-cli
.config/sops/age
.config/op
.config/rclone
.vault-token

.aws
.azure
.config/gcloud
.boto
.s3cfg
.oci
.config/doctl
.fly/config.yml
.config/.wrangler
.kube
.docker/config.json
.dockercfg
.config/containers/auth.json
.config/helm/registry
.config/helm/repositories.yaml
.terraformrc
.terraform.d/credentials.tfrc.json
.pulumi/credentials.json
.databrickscfg
.pgpass
.my.cnf
.mylogin.cnf

.npmrc
.yarnrc.yml
.pypirc
.config/pypoetry/auth.toml
.cargo/credentials
.cargo/credentials.toml
.gem/credentials
.local/share/gem/credentials
.bundle/config
.m2/settings.xml
.m2/settings-security.xml
.gradle/gradle.properties
.composer/auth.json
.config/composer/auth.json
.nuget/NuGet/NuGet.Config
.cache/huggingface/token
.cache/huggingface/stored_tokens
.huggingface/token
.kaggle/kaggle.json

.claude.json
.claude/.credentials.json
.codex/auth.json
.codex/.credentials.json
.gemini/oauth_creds.json
.qwen/oauth_creds.json
.pi/agent/auth.json
.config/github-copilot
.config/goose/secrets.yaml
.local/share/opencode/auth.json
.local/share/opencode/mcp-auth.json
.mcp-auth

.local/share/keyrings
.local/share/kwalletd
.mozilla/firefox
.config/google-chrome
.config/chromium
Library/Keychains
Library/Application Support/Firefox
Library/Application Support/Google/Chrome
AppData/Roaming/GitHub CLI
AppData/Roaming/gcloud
AppData/Roaming/gnupg
AppData/Roaming/Microsoft/Credentials
AppData/Local/Microsoft/Credentials
AppData/Roaming/Mozilla/Firefox
AppData/Local/Google/Chrome/User Data
`

// movedCredentials lists the variables that move credentials, each with the path in the home folder that it replaces.
const movedCredentials = `
XDG_CONFIG_HOME .config
XDG_DATA_HOME .local/share
XDG_CACHE_HOME .cache
GNUPGHOME .gnupg
PASSWORD_STORE_DIR .password-store
NETRC .netrc
GH_CONFIG_DIR .config/gh
AWS_SHARED_CREDENTIALS_FILE .aws
AZURE_CONFIG_DIR .azure
CLOUDSDK_CONFIG .config/gcloud
GOOGLE_APPLICATION_CREDENTIALS .config/gcloud
KUBECONFIG .kube
DOCKER_CONFIG .docker
PGPASSFILE .pgpass
NPM_CONFIG_USERCONFIG .npmrc
CARGO_HOME .cargo
GRADLE_USER_HOME .gradle
HF_HOME .cache/huggingface
CLAUDE_CONFIG_DIR .claude
CODEX_HOME .codex
`

// credentialNames are the files and folders that hold credentials wherever they are, as in a backup or another user's
// home.
const credentialNames = ".ssh .gnupg .netrc _netrc .git-credentials .pgpass .pypirc " +
	"id_rsa id_dsa id_ecdsa id_ecdsa_sk id_ed25519 id_ed25519_sk"

// CredentialPaths returns the files and folders in which well-known programs keep a user's credentials. They need not
// exist. getenv may be nil.
func CredentialPaths(home string, getenv func(name string) string) []string {
	var paths []string
	entries := lines(homeCredentials)
	for _, entry := range entries {
		if home != "" {
			paths = append(paths, filepath.Join(home, entry))
		}
	}
	if getenv == nil {
		return paths
	}
	for _, line := range lines(movedCredentials) {
		variable, replaced, _ := strings.Cut(line, " ")
		for _, root := range filepath.SplitList(getenv(variable)) {
			for _, entry := range entries {
				rest, ok := strings.CutPrefix(entry+"/", replaced+"/")
				if ok && filepath.IsAbs(root) {
					paths = append(paths, filepath.Join(root, rest))
				}
			}
		}
	}
	return paths
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// credentials finds the credential that a path belongs to, without a system call. A key is the folded path of a file or
// folder, as it is listed or as its links resolve.
type credentials map[string]credential

type credential struct {
	// path has no links.
	path string
	// names are what a rule may spell out to lift the guard.
	names []string
}

func newCredentials(home string, getenv func(string) string) credentials {
	all := credentials{}
	realHome := fspath.ResolveOrClean(home)
	for _, listed := range CredentialPaths(home, getenv) {
		inRealHome := listed
		rest, inHome := fspath.Below(home, listed)
		if inHome {
			inRealHome = filepath.Join(realHome, rest)
		}
		c := credential{path: inRealHome}
		if !inHome || fspath.HasLink(realHome, rest) {
			c.path = fspath.ResolveOrClean(listed)
		}
		// A variable or a link that leads to one of these is a way to have no such file.
		if c.path == os.DevNull || fspath.Inside(c.path, realHome) {
			continue
		}
		c.names = []string{strings.TrimPrefix(listed, home), strings.TrimPrefix(c.path, realHome)}
		for _, path := range slices.Compact([]string{listed, inRealHome, c.path}) {
			all[fspath.Fold(path)] = c
		}
	}
	return all
}

func (all credentials) paths() []string {
	var paths []string
	for _, c := range all {
		paths = append(paths, c.path)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (all credentials) find(path string) (credential, bool) {
	path = fspath.Fold(path)
	for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], filepath.Separator) {
		if c, ok := all[path[:end]]; ok {
			return c, true
		}
	}
	for name := range strings.SplitSeq(path, fspath.Separator) {
		// Looking at the first byte rules out most names quickly.
		if name == "" || strings.IndexByte("._i", name[0]) < 0 {
			continue
		}
		for known := range strings.FieldsSeq(credentialNames) {
			if name == known {
				return credential{names: []string{name}}, true
			}
		}
	}
	return credential{}, false
}
