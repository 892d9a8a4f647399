package shell

// This file is the table of programs: which of their words run something, and which name files. Of a program that is
// not here, only the text and the files that its arguments name are known.

// program describes a program, or one of its subcommands.
type program struct {
	// options lists options with spaces between them, and the spellings of each with commas: "-r,-R,--recursive". One
	// that takes a value ends in = and the value's [role]. A spelling may stand for two options, as git branch's -D does.
	// It needs to list only the options that take a value, that matter below, or that have several spellings.
	options string
	// wordOptions says that -abc is one option and not three.
	wordOptions bool
	// subcommands says that the first operand chooses another entry of the table.
	subcommands bool

	operands use
	// skip counts the first operands that are something else, such as grep's pattern, unless one of the options in
	// skipUnless gives that instead.
	skip       int
	skipUnless string
	// changesWith are the options that make a program change the files that it would otherwise only read.
	changesWith string
	// recursive are the options that make it go on to all that lies below a folder, or always.
	recursive string
	// formats is the pattern of the files below a folder that a formatter changes.
	formats string
	// remote says that what it runs sees another machine's files.
	remote bool
}

const always = "always"

// role is what the value of an option is. It is empty where that does not matter.
type role string

const (
	// joinedValue is optional, and so is never the next word.
	joinedValue role = "joined"
	// scriptValue is run. commandValue is all the words up to a ";".
	scriptValue  role = "script"
	commandValue role = "command"
	// outValue is a file that is written, and intoValue a folder that gets new files.
	outValue  role = "out"
	intoValue role = "into"
	// dirValue is the folder to work in.
	dirValue role = "dir"
	// onlyValue and notValue are patterns that choose among the files below a folder.
	onlyValue role = "only"
	notValue  role = "not"
	// keyValue is a credential that the program uses and does not show.
	keyValue role = "key"
)

// use is what a program does with its operands. It is zero where that is not known.
type use int

const (
	// reads shows or copies what the files hold. searches does too, and takes the working folder if it is given none.
	reads use = iota + 1
	searches
	// alters removes or changes files that exist, and writes may also create them.
	alters
	writes
	// copies and moves take the last operand for the destination.
	copies
	moves
	// runsCommand takes the operands for a program and its arguments, runsScript for shell text, and runsEach for one
	// shell text each.
	runsCommand
	runsScript
	runsEach
)

// commonOptions are the spellings that most programs agree on. They serve for a program that is not in the table.
const commonOptions = "-f,--force -r,-R,--recursive -a,--all -y,--yes -g,--global -d,--delete -v,--volumes -w,--write " +
	"-o,--output,--out,--outfile,--out-file,--output-file,--outdir,--outDir,--out-dir,--output-dir=out"

// usualName returns the name under which the table lists a program that has several, as GNU's have on macOS.
func usualName(name string) string {
	switch name {
	case "gawk", "gchmod", "gcp", "gfind", "ggrep", "gln", "gmake", "gmv", "grm", "gsed", "gtar", "gtimeout", "gxargs":
		return name[1:]
	case "mawk", "nawk":
		return "awk"
	case "egrep", "fgrep":
		return "grep"
	case "bsdtar":
		return "tar"
	case "fdfind":
		return "fd"
	}
	return name
}

// describe looks up a program, or a program and its subcommands with spaces between them.
func describe(name string) (program, bool) {
	for _, table := range []func(string) program{wrappers, runners, readers, writers, formatters, gitCommands, otherPrograms} {
		if p := table(name); p != (program{}) {
			return p, true
		}
	}
	return program{options: commonOptions}, false
}

// wrappers are the programs whose job is to run another.
func wrappers(name string) program {
	wraps := func(options string) program { return program{options: options, operands: runsCommand} }
	wrapsAfterOperand := func(options string) program { return program{options: options, operands: runsCommand, skip: 1} }
	switch name {
	case "builtin", "busybox", "chronic", "cross-env", "nohup", "setsid", "unbuffer", "valgrind", "proxychains", "torsocks", "xcrun":
		return wraps("")
	case "command":
		return wraps("-p -v -V")
	case "exec":
		return wraps("-a= -c -l")
	case "env":
		return wraps("-i,--ignore-environment -u,--unset= -C,--chdir=dir -S,--split-string=script -P= -a,--argv0=")
	case "sudo", "doas", "pkexec", "run0":
		return wraps("-u,--user= -g,--group= -C,--close-from= -D,--chdir=dir -h,--host= -p,--prompt= -R,--chroot= -r,--role= " +
			"-t,--type= -T,--command-timeout= -U,--other-user= -s,--shell -i,--login -E,--preserve-env -H -n -S")
	case "su", "runuser", "script":
		return program{options: "-c,--command,--session-command=script -s,--shell= -u,--user= -g,--group=", operands: runsCommand, skip: 1, skipUnless: "-u"}
	case "nice":
		return wraps("-n,--adjustment=")
	case "ionice":
		return wraps("-c,--op= -n,--classdata=")
	case "time":
		return wraps("-f,--format= -o,--output=out -p -v -l")
	case "stdbuf":
		return wraps("-i,--input= -o,--output= -e,--error=")
	case "caffeinate":
		return wraps("-t= -w=")
	case "strace", "ltrace":
		return wraps("-o,--output=out -e= -E= -p= -P= -s= -u= -f -c")
	case "xvfb-run":
		return wraps("-n,--server-num= -s,--server-args= -e,--error-file=out -f,--auth-file= -a")
	case "unshare", "nsenter", "systemd-run", "setpriv", "prlimit", "firejail", "fakeroot", "numactl":
		return wraps("-t,--target= --unit= --property=")
	case "dotenv":
		return wraps("-e= -f= -v=")
	case "screen":
		return wraps("-S= -c= -d -m -L")
	case "gdb":
		return program{options: "--args=command"}
	case "tmux":
		return program{subcommands: true, options: "-L= -S= -f= -c=script"}
	case "tmux new", "tmux new-session", "tmux new-window", "tmux split-window":
		return program{operands: runsScript, options: "-s= -n= -t= -c=dir -e= -x= -y= -d -h -v"}
	case "entr":
		return wraps("-c -d -n -p -r")
	case "timeout":
		return wrapsAfterOperand("-s,--signal= -k,--kill-after= --foreground --preserve-status")
	case "flock":
		return wrapsAfterOperand("-c,--command=script -w,--wait,--timeout= -E,--conflict-exit-code= -n -s -x")
	case "chroot", "taskset", "chrt", "setarch", "faketime":
		return wrapsAfterOperand("--userspec= --groups= -c -f")
	case "xargs":
		return wraps("-a,--arg-file= -d,--delimiter= -E= -e,--eof=joined -I,-J= -i,--replace=joined -L= -l,--max-lines=joined " +
			"-n,--max-args= -P,--max-procs= -R= -S= -s,--max-chars= --process-slot-var= -0,--null -r,--no-run-if-empty -t")
	case "parallel":
		return program{operands: runsScript, options: "-a,--arg-file= -j,-P,--jobs= -n,-N,--max-args= -L= -I= -d,--delimiter= " +
			"-C,--colsep= -S,--sshlogin= --joblog=out --results=out --halt= --timeout= --delay= --retries="}
	case "watch":
		return program{operands: runsScript, options: "-n,--interval= -q,--equexit= -d,--differences=joined"}
	case "watchexec":
		return program{operands: runsScript, options: "-e,--exts= -w,--watch= -i,--ignore= -f,--filter= -d,--debounce= -s,--signal="}
	case "hyperfine", "concurrently":
		return program{operands: runsEach, options: "-p,--prepare=script -s,--setup=script -c,--cleanup=script --conclude=script " +
			"-w,--warmup= -r,--runs= -m,--min-runs= -M,--max-runs= -n,--command-name,--names= --export-json=out --export-markdown=out"}
	case "ssh":
		return program{operands: runsScript, skip: 1, remote: true, options: "-i=key -F=key -o= -p= -l= -J= -L= -R= -D= -W= -b= -c= -E=out -e= -m= -O= -S="}
	}
	return program{}
}

// runners are the package managers and container tools, of which some subcommands run a program.
func runners(name string) program {
	const (
		node      = "-p,--package= -c,--call=script -w,--workspace= -F,--filter= -C,--dir,--prefix,--cwd=dir --registry= -y,--yes -g,--global -f,--force"
		python    = "--with,-w= --with-requirements= --with-editable= --from= --spec= -p,--python= --project= --directory,-C=dir --package= --extra= --group= --env-file= --index="
		container = "-e,--env= --env-file= -u,--user= -w,--workdir= -v,--volume= --mount= -p,--publish= --name= --network,--net= " +
			"--entrypoint=script --platform= -l,--label= -m,--memory= --cpus= --gpus= --add-host= --cap-add= --cap-drop= --device= " +
			"-h,--hostname= --restart= --pull= --shm-size= --tmpfs= --security-opt= --ulimit= -i,--interactive -t,--tty -d,--detach --rm --privileged"
		cluster = "-n,--namespace= --context,--kube-context= --kubeconfig=key"
	)
	switch name {
	case "npm", "pnpm", "yarn", "bun":
		return program{subcommands: true, options: node}
	case "npx", "pnpx", "bunx", "npm exec", "npm x", "pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx", "bun x":
		return program{operands: runsCommand, options: node}
	case "npm explore":
		return program{options: "--=command"}
	case "uv", "uv tool", "poetry", "pipenv", "pipx", "pdm", "hatch", "rye", "pixi":
		return program{subcommands: true, options: python}
	case "uvx", "uv run", "uv tool run", "poetry run", "pipenv run", "pipx run", "pdm run", "hatch run", "rye run", "pixi run":
		return program{operands: runsCommand, options: python}
	case "conda", "mamba", "micromamba", "bundle", "rbenv", "pyenv", "asdf", "mise", "direnv", "rustup", "perf":
		return program{subcommands: true}
	case "conda run", "mamba run", "micromamba run":
		return program{operands: runsCommand, options: "-n,--name= -p,--prefix= --cwd=dir"}
	case "bundle exec", "rbenv exec", "pyenv exec", "asdf exec":
		return program{operands: runsCommand}
	case "perf stat", "perf record":
		return program{operands: runsCommand, options: "-e,--event= -o,--output=out -F,--freq= -r,--repeat= -p,--pid="}
	case "direnv exec", "rustup run":
		return program{operands: runsCommand, skip: 1}
	case "mise exec", "mise x":
		return program{options: "--=command -c,--command=script"}
	case "nix-shell":
		return program{options: "--run,--command=script"}
	case "nix":
		return program{options: "-c,--command=command"}
	case "nodemon":
		return program{options: "-x,--exec=script"}
	case "docker", "podman", "docker container", "docker compose", "docker-compose":
		return program{subcommands: true, options: "-H,--host= -c,--context= --config=key -f,--file= -p,--project-name= --profile= --env-file="}
	case "docker run", "docker exec", "podman run", "podman exec", "docker container run", "docker container exec",
		"docker compose run", "docker compose exec", "docker-compose run", "docker-compose exec":
		return program{operands: runsCommand, skip: 1, remote: true, options: container}
	case "kubectl", "helm":
		return program{subcommands: true, options: cluster}
	case "kubectl exec", "kubectl run", "kubectl debug":
		return program{remote: true, options: cluster + " --=command"}
	}
	return program{}
}

// readers are the programs that show what files hold.
func readers(name string) program {
	const context = " -A,--after-context= -B,--before-context= -C,--context= -m,--max-count= -e,--regexp= -f,--file= -l,--files-with-matches"
	switch name {
	case "cat", "tac", "nl", "less", "more", "bat", "strings", "od", "xxd", "hexdump", "base64", "rev", "paste", "comm", "zcat":
		return program{operands: reads}
	case "head", "tail":
		return program{operands: reads, options: "-n,--lines= -c,--bytes="}
	case "cut":
		return program{operands: reads, options: "-d,--delimiter= -f,--fields= -c,--characters= -b,--bytes="}
	case "sort":
		return program{operands: reads, options: "-o,--output=out --compress-program=script -k,--key= -t,--field-fspath.Separator= -S,--buffer-size= -T,--temporary-directory="}
	case "split":
		return program{operands: reads, options: "--filter=script -b,--bytes= -l,--lines= -n,--number= -a,--suffix-length="}
	case "diff":
		return program{operands: reads, recursive: always, options: "-r,--recursive -x,--exclude=not -U= -C= -I="}
	case "jq", "yq":
		return program{operands: reads, skip: 1, changesWith: "-i", options: "-i,--inplace,--in-place --arg= --argjson="}
	case "grep":
		return program{operands: searches, skip: 1, skipUnless: "-e -f", recursive: "-r -d",
			options: "-r,-R,--recursive,--dereference-recursive -d,--directories= --include=only --exclude,--exclude-dir=not" + context}
	case "rg", "ag", "ack":
		return program{operands: searches, skip: 1, skipUnless: "-e -f --files", recursive: always,
			options: "--pre,--hostname-bin,--pager=script --pre-glob= -g,--glob,--iglob=only -t,--type= -T,--type-not= --ignore-dir=not " +
				"-r,--replace= -d,--max-depth= -M,--max-columns= -j,--threads= --color= --sort= --files --hidden,-. -u,--unrestricted" + context}
	case "sed":
		return program{operands: reads, skip: 1, skipUnless: "-e -f", changesWith: "-i", options: "-i,-I,--in-place=joined -e,--expression= -f,--file= -l,--line-length="}
	case "awk":
		return program{operands: reads, skip: 1, skipUnless: "-e -f", changesWith: "-i", options: "-i,--include= -e,--source= -f,--file= -F,--field-fspath.Separator= -v,--assign="}
	case "perl", "ruby":
		return program{skip: 1, skipUnless: "-e", changesWith: "-i", options: "-i=joined -e,-E= -M,-m,-r=joined -I="}
	case "zip":
		return program{operands: reads, skip: 1, recursive: "-r", changesWith: "-m", options: "-r,-R,--recurse-paths -m,--move -x,--exclude=not -i,--include=only -TT,--unzip-command=script"}
	case "tar":
		return program{operands: reads, recursive: always, changesWith: "--remove-files",
			options: "-c,--create,-r,--append,-u,--update -x,--extract,--get -t,--list -O,--to-stdout -f,--file= -C,--directory=dir --exclude=not " +
				"-T,--files-from= -X,--exclude-from= --remove-files --strip-components= --checkpoint=joined --checkpoint-action= " +
				"-I,--use-compress-program=script --to-command=script --rsh-command=script -F,--info-script,--new-volume-script=script"}
	}
	return program{}
}

// writers are the programs that change files.
func writers(name string) program {
	const target = " -t,--target-directory=into -T,--no-target-directory -S,--suffix= -f,--force"
	switch name {
	case "rm":
		return program{operands: alters, recursive: "-r", options: "-r,-R,--recursive -f,--force -d,--dir -v,--verbose --no-preserve-root"}
	case "rmdir", "unlink", "shred", "rename":
		return program{operands: alters}
	case "sd":
		return program{operands: alters, skip: 2}
	case "trash", "trash-put", "rimraf":
		return program{operands: alters, recursive: always}
	case "chmod", "chown", "chgrp", "chattr", "chflags", "setfacl":
		return program{operands: alters, recursive: "-R", options: "-R,--recursive --reference="}
	case "gzip", "gunzip", "bzip2", "bunzip2", "xz", "unxz", "zstd", "dos2unix", "unix2dos":
		return program{operands: alters, recursive: "-r", options: "-r,--recursive -c,--stdout,--to-stdout -o=out"}
	case "tee", "sponge", "mkfifo":
		return program{operands: writes, options: "-a,--append"}
	case "ed", "ex", "vi", "vim", "nvim", "nano":
		return program{operands: writes, options: "-c,--cmd= -u= -S="}
	case "mktemp":
		return program{options: "-p,--tmpdir=into"}
	case "touch":
		return program{operands: writes, options: "-r,--reference= -d,--date= -t="}
	case "truncate", "fallocate":
		return program{operands: writes, options: "-s,--size= -r,--reference= -l,--length="}
	case "mkdir":
		return program{operands: writes, options: "-p,--parents -m,--mode="}
	case "patch":
		return program{operands: writes, options: "-i,--input= -o,--output=out -d,--directory=dir -p,--strip="}
	case "cp":
		return program{operands: copies, recursive: "-r", options: "-r,-R,--recursive,-a,--archive -a,--archive --parents" + target}
	case "ln", "link":
		return program{operands: copies, options: "-s,--symbolic -n,--no-dereference" + target}
	case "install":
		return program{operands: copies, options: "-d,--directory -m,--mode= -o,--owner= -g,--group= --strip-program=script" + target}
	case "rsync":
		return program{operands: copies, recursive: "-r", options: "-r,--recursive,-a,--archive -a,--archive -n,--dry-run -e,--rsh=script --rsync-path=script " +
			"--delete,--del,--delete-before,--delete-during,--delete-delay,--delete-after,--delete-excluded --remove-source-files " +
			"--exclude=not --include= -f,--filter= --exclude-from= --files-from= --log-file=out"}
	case "scp", "sftp":
		return program{operands: copies, recursive: "-r", options: "-r -i=key -F=key -S=script -o= -P= -J= -l= -c="}
	case "mv":
		return program{operands: moves, recursive: always, options: target}
	case "unzip":
		return program{options: "-d=dir -l,-t,-p,-v,-Z -o -x=not"}
	}
	return program{}
}

// formatters are the programs that rewrite source files.
func formatters(name string) program {
	formats := func(pattern string) program {
		return program{changesWith: "-w", recursive: always, formats: pattern, options: "-w,--write,--fix,-i"}
	}
	switch name {
	case "gofmt", "goimports", "gofumpt":
		return formats("*.go")
	case "shfmt":
		return formats("*.sh")
	case "clang-format":
		return formats("*.{c,h}*")
	case "eslint":
		return formats("*.{js,jsx,mjs,cjs,ts,tsx,vue}")
	case "prettier":
		return formats("*.{js,jsx,mjs,cjs,ts,tsx,vue,json,css,scss,html,md,yml,yaml}")
	case "black", "isort":
		return program{operands: alters, recursive: always, formats: "*.py", options: "-n,--check,--diff"}
	case "rustfmt":
		return program{operands: alters, options: "-n,--check"}
	}
	return program{}
}

func gitCommands(name string) program {
	const transport = " --upload-pack,--receive-pack,--exec=script"
	switch name {
	case "git":
		return program{subcommands: true, options: "-C=dir -c= --config-env= --git-dir= --work-tree=dir --namespace= --exec-path=joined -P,--no-pager"}
	case "git bisect", "git submodule", "git stash":
		return program{subcommands: true, options: "-m,--message="}
	case "git bisect run":
		return program{operands: runsCommand}
	case "git submodule foreach":
		return program{operands: runsScript, options: "--recursive"}
	case "git rebase":
		return program{options: "-x,--exec=script -i,--interactive --onto= -s,--strategy= -X,--strategy-option="}
	case "git difftool":
		return program{options: "-x,--extcmd=script"}
	case "git filter-branch":
		return program{options: "--setup,--env-filter,--tree-filter,--index-filter,--parent-filter,--msg-filter,--commit-filter,--tag-name-filter=script -f,--force"}
	case "git clone":
		return program{options: "-u,--upload-pack=script -c,--config= -b,--branch= -o,--origin= --depth= --filter= --reference="}
	case "git fetch", "git pull", "git ls-remote":
		return program{options: "-f,--force -p,--prune -r,--rebase=joined" + transport}
	case "git archive":
		return program{options: "-o,--output=out" + transport}
	case "git push":
		return program{options: "-f,--force --force-with-lease=joined -d,--delete -u,--set-upstream -n,--dry-run -o,--push-option= " +
			"--all,--branches --mirror --tags --prune --no-verify" + transport}
	case "git commit":
		return program{options: "-n,--no-verify -a,--all --amend -m,--message= -F,--file= -C,--reuse-message= -c,--reedit-message= -S,--gpg-sign=joined -u,--untracked-files=joined"}
	case "git branch":
		return program{options: "-d,--delete,-D -m,--move,-M -f,--force,-D,-M -r,--remotes -a,--all"}
	case "git add":
		return program{options: "-A,--all -f,--force -u,--update -p,--patch"}
	case "git config":
		return program{options: "-f,--file= --global --system --local"}
	case "git grep":
		return program{operands: searches, skip: 1, skipUnless: "-e -f", recursive: always, options: "-O,--open-files-in-pager=joined -e= -f= -A= -B= -C= -m= -l"}
	case "git rm":
		return program{operands: alters, recursive: always, options: "-r -f,--force -n,--dry-run --cached"}
	case "git mv":
		return program{operands: moves, recursive: always, options: "-f,--force -n,--dry-run"}
	case "git clean":
		return program{operands: alters, recursive: always, options: "-f,--force -d -x -X -n,--dry-run -e,--exclude=not"}
	case "git checkout":
		return program{operands: alters, recursive: always, options: "-f,--force -b,-B,--orphan="}
	case "git switch":
		return program{options: "-f,--force,--discard-changes -c,--create= -C,--force-create="}
	case "git restore":
		return program{operands: alters, recursive: always, options: "-s,--source= -S,--staged -W,--worktree"}
	case "git stash push":
		return program{operands: alters, recursive: always, options: "-m,--message= -u,--include-untracked"}
	case "git reset":
		return program{options: "--hard --soft --mixed"}
	}
	return program{}
}

func otherPrograms(name string) program {
	switch name {
	case "find":
		return program{wordOptions: true}
	case "fd":
		return program{options: "-x,--exec,-X,--exec-batch=command -e,--extension= -t,--type= -E,--exclude= -d,--max-depth= -j,--threads="}
	case "go":
		return program{subcommands: true, wordOptions: true, options: "-C=dir"}
	case "go build", "go run", "go test", "go vet", "go install", "go list", "go generate":
		return program{wordOptions: true, options: "-C=dir -exec,-toolexec,-vettool=script -o,-coverprofile,-cpuprofile,-memprofile=out -run= -bench= -tags= -ldflags="}
	case "terraform", "tofu":
		return program{subcommands: true, wordOptions: true, options: "-chdir=dir"}
	case "cargo", "gh", "pip", "brew", "systemctl":
		return program{subcommands: true}
	case "cargo watch":
		return program{options: "-s,--shell=script --=command"}
	case "make":
		return program{options: "-C,--directory=dir -f,--file,--makefile= -o,--old-file= -B,--always-make"}
	case "kill", "pkill", "killall":
		return program{wordOptions: true, options: "-9,-KILL,-SIGKILL,-kill -s,--signal="}
	case "man":
		return program{options: "-P,--pager=script"}
	case "curl":
		return program{options: "-o,--output=out -O,--remote-name --output-dir=into -D,--dump-header=out -c,--cookie-jar=out -X,--request= -d,--data= -H,--header= " +
			"-F,--form= -T,--upload-file= -u,--user= -k,--insecure -L,--location --netrc-file=key --key=key"}
	case "wget":
		return program{options: "-O,--output-document=out -o,--output-file=out -P,--directory-prefix=into --spider --use-askpass=script"}
	}
	return program{}
}
