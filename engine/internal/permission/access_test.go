package permission

import (
	"path/filepath"
	"strings"
	"testing"
)

func newRepository(t testing.TB) world {
	return newWorld(t, ".git/HEAD", "db/migrations/1.sql", "db/seed.txt", "2.sql", "backup/db/migrations/1.sql", "src/a.go", "build/a.o", "certs/k.pem")
}

// changesMigrations are commands that would change db/migrations.
const changesMigrations = `rm -rf db
rm -R db/
rm --rec ./db
rm -rf .
rm -rf *
rm -rf src/../db
rm db -r
mv db database
mv -t /tmp db
chmod -R 777 db
chown -R me .
cp -r backup/db .
cp -a backup/. .
cp -R backup/db/migrations db
cp -rT backup/db db
rsync -a --delete src/ db/
rsync -a backup/ .
git rm -r db
git mv db x
git clean -fd db
git checkout -- db
git checkout HEAD~1 db
git checkout .
git restore --source HEAD~1 .
git -C db rm -r .
git rm '*.sql'
git stash push db
git stash -- db
grm -rf db
rename s/1/2/ db/migrations/1.sql
sd a b db/migrations/1.sql
vim -c wq db/migrations/1.sql
mktemp -p db/migrations
split -l1 2.sql db/migrations/x
cd db/migrations && curl -O localhost/x
cd db/migrations && wget localhost/x
cd db/migrations && git clone a
d=src; d=db bash -c 'rm -r $d'
d=src; env d=db bash -c 'rm -r $d'
$(which rm) -rf db
echo 'rm -rf db' | sh
shopt -s globstar; rm **/1.sql
find db -delete
find . -name '*.sql' -delete
find . -name migrations -exec rm -r {} +
find . -name '*.o' -o -name '1.*' | xargs rm
find . -name '*.sql' -print0 | xargs -0 -I{} sed -i s/a/b/ {}
find db -type f | while read f; do rm "$f"; done
echo db | xargs rm -r
parallel rm -r ::: src db
sudo rm -rf db
sh -c 'rm -rf db'
sh -c 'rm -rf "$1"' sh db
env -C db rm -rf migrations
cd db && rm -rf *
cd src && rm -rf ../db
(cd src); rm -rf db
cd missing; rm -rf db
cd src; cd -; rm -rf db
cp 2.sql db/migrations/2.sql
cp 2.sql db/migrations
cp -t db/migrations 2.sql
cp --target-directory=db/migrations 2.sql
cp 2.sql db/migrations/ -v
mv 2.sql db/migrations/2.sql
mv 2.sql 'db/migrations/a b.sql'
tee -a db/migrations/2.sql
touch db/migrations/2.sql
mkdir -p db/migrations/new/deep
install -m 644 2.sql db/migrations/2.sql
install -d db/migrations/new
ln -s ../../2.sql db/migrations/2.sql
ln db/migrations/1.sql other
cd db/migrations && ln -s ../../2.sql
dd if=2.sql of=db/migrations/2.sql
sort -o db/migrations/2.sql 2.sql
uniq 2.sql db/migrations/2.sql
curl -sSLo db/migrations/2.sql localhost
wget -P db/migrations localhost
pg_dump --output=db/migrations/2.sql
go build -o db/migrations/x
tar czf db/migrations/a.tgz src
tar xf a.tar -C db/migrations
tar xf a.tar db
unzip a.zip -d db/migrations
truncate -s 0 db/migrations/1.sql
gzip db/migrations/1.sql
sed -n 'w db/migrations/2.sql' 2.sql
awk '{ print > "db/migrations/2.sql" }' 2.sql
find . -fprint db/migrations/2.sql
prettier --write db/migrations/1.sql
rm db/migrations/{1,2}.sql
rm -r {src,db}
touch db/{a,migrations}/2.sql
touch db/migrations/{2..4}.sql
cp {.,db/migrations}/2.sql
rm d?/m*/[0-9].sql
rm $PWD/db/migrations/1.sql
rm -r "${PWD}/db"
rm -r "$(pwd)"/db
rm -r ` + "`pwd`" + `/db
rm -r ~+/db
rm -r ~/project/db
rm -r "$HOME/project/db"
rm -r "$(git rev-parse --show-toplevel)/db"
rm -r "$(dirname db/seed.txt)"
rm $(ls db/migrations/*)
rm $(find . -name '*.sql')
cd db && rm -r "$PWD"
cd "$PWD/db" && rm -r migrations
d=db; rm -r $d
export d=db && rm -r "$d/migrations"
a=d; b=${a}b; rm -r $b
f=db/seed.txt; rm -r "${f%/*}"
o=-rf; rm $o db
d=db; sh -c "rm -r $d"
d=src; if make; then d=db; fi; rm -r $d
d=db; (d=src); rm -r $d
all=(src db); rm -r "${all[@]}"
for d in src db; do rm -r $d; done
for f in db/migrations/*; do rm "$f"; done
for f in *.sql; do cp "$f" "db/migrations/$f"; done
for d in */; do (cd "$d" && rm -rf migrations); done
f() { rm -rf db; }; f
echo > $PWD/db/migrations/2.sql
d=db/migrations; echo >> "$d/1.sql"
for f in db/migrations/*; do : > $f; done
cd "$PWD/db" && echo > migrations/2.sql`

func TestADeniedPathHoldsAgainstEveryWayToChangeIt(t *testing.T) {
	w := newRepository(t)
	for _, denied := range []string{"db/migrations", "db/migrations/*", "migrations", "**/migrations/**", filepath.Join(w.dir, "db", "migrations")} {
		w.commands(t, FullAccess, "deny edit "+denied, deny, lines(changesMigrations)...)
	}
	w.commands(t, Default, "allow bash; ask edit db/migrations", ask, lines(changesMigrations)...)
	w.commands(t, FullAccess, "deny edit *.sql", deny, "rm -r db", "cp 2.sql src", "mv backup x", "cp -r backup src")
	w.check(t, example{FullAccess, "deny edit db/migrations", "pwsh Remove-Item -Recurse db", deny},
		example{FullAccess, "deny edit db/migrations", "pwsh Copy-Item 2.sql db/migrations/2.sql", deny},
		example{FullAccess, "deny edit db/migrations", "pwsh Move-Item 2.sql db", allow})
}

func TestWhatMightChangeADeniedPathAsks(t *testing.T) {
	w := newRepository(t)
	commands := []string{
		"rm -rf $dir", `rm "$(make name)"`, "git ls-files | xargs rm", "xargs rm < 2.sql", "rm -r db/$x", `cp 2.sql "$to"`, `touch "$d/2.sql"`,
		`cd "$d" && rm -rf *`, "find . -mtime +3 -delete", "find . ! -name '*.go' -delete", "ls | grep -v src | xargs rm -r", "git clean -fdx",
		"git reset --hard", "tar xf a.tar", "unzip a.zip -d db", "fd -e sql -x rm", `f() { rm -r "$1"; }; f db`, "f() { rm -r migrations; }; cd db; f",
		`while read f; do rm "$f"; done < 2.sql`, "d=x; while make; do rm -rf $d; d=db; done", "rm -r src/$x/../../db", "grep -rl a . | xargs sed -i s/a/b/",
		"git switch -f main", "pg_dump -f db/migrations/2.sql", "git init db/migrations/new", `find db -type d -exec touch {}/x \;`,
		`find . -name seed.txt -execdir rm -r migrations \;`, "echo xb | tr x d | xargs rm -r", "echo src:db | xargs -d: rm -r",
	}
	w.commands(t, FullAccess, "deny edit src", ask, "gofmt -w .")
	w.commands(t, FullAccess, "deny edit db/migrations", ask, commands...)
	w.commands(t, FullAccess, "", allow, commands...)
}

func TestADeniedPathLeavesEverydayCommandsAlone(t *testing.T) {
	w := newRepository(t)
	w.commands(t, FullAccess, "deny edit db/migrations", allow,
		"rm -rf build", "rm db/seed.txt", "rm db", "rmdir db", "mkdir -p db db/other", "touch db/x", "chmod 755 db", "cp 2.sql db", "mv 2.sql db/", "mv src/a.go .",
		"cp -r src db", "cp -r src/. .", "cp -r db /tmp/copy", "cp db/migrations/1.sql .", "rsync -a src/ db/", "rsync -a --delete --exclude migrations src/ db/",
		"ln -s db/migrations m", "touch -r db/migrations/1.sql x", "tar czf a.tgz db", "tar tf a.tar", "tar xf a.tar -C build", "unzip -l a.zip",
		"cd build && rm -rf *", "cd build; rm -rf ./*", "mkdir out; cd out; rm -rf *", "cd missing || exit; rm -rf *", `cd "$(mktemp -d)"; rm -rf *`,
		`d=$(mktemp -d); touch "$d/x"; rm -rf "$d"`, `rm -f "$TMPDIR/x" /tmp/out.$$`, `rm "$name.tmp"`, "rm -r build/$x", "d=db; d=build; rm -r $d",
		"for f in src/*.go; do cp $f ${f%.go}.bak; done", "find . -name '*.o' -delete", "find . -name '*.o' -mtime +1 | sort | xargs rm", "find build -delete",
		"find . -path ./x -prune -o -name '*.go' -exec sed -i s/a/b/ {} +", "grep -rl a src | xargs sed -i s/a/b/", "git ls-files '*.go' | xargs gofmt -w",
		"git checkout main", "git checkout -b db", "git restore --staged .", "git rm -r --cached db", "git clean -n", "git add .", "git stash", "git commit -am db",
		"gofmt -w .", "grep -r x db", "grep -o db/migrations 2.sql", "sed -i s,a,db/migrations, src/a.go", "go test ./...", "ssh host rm -rf db", "docker exec box rm -rf db",
		"psql -f db/migrations/1.sql", "go test ./db/migrations/...", "pytest db/migrations/1.sql::a", "prettier --write .", "cd db/migrations && make test",
		`find build -name '*.o' -execdir rm {} \;`, `find . -name '*.o' | tr '\n' '\0' | xargs -0 rm`, "cd db/migrations && wget -O /tmp/x localhost")
	w.commands(t, FullAccess, "deny edit db/migrations; allow edit db", allow, "rm -rf db")
	w.commands(t, FullAccess, "deny edit src/generated", allow, "rm -rf src")
	w.commands(t, FullAccess, "deny edit *.sql", allow, "rm -rf build", "sed -i s/a.sql/b.sql/ src/a.go", "sed -i '' s/a/b.sql/ src/a.go")
}

func TestADeniedPathHoldsAgainstEveryWayToReadIt(t *testing.T) {
	w := newRepository(t)
	for _, denied := range []string{"*.pem", "certs/k.pem", "k.pem"} {
		rules := "deny read " + denied
		w.commands(t, FullAccess, rules, deny,
			"grep -r x .", "grep -Rn x", "grep --recursive -e x certs", "grep -d recurse x .", "rg x", "rg -g '*.pem' x", "cp -r certs /tmp/x", "mv certs x",
			"tar czf a.tgz .", "tar -C certs -cf a.tar .", "zip -r a.zip certs", "rsync -a . host:x", "scp -r certs host:", "diff certs src", `find . -name '*.pem' -exec openssl x509 -in {} \;`,
			"cat certs/{k,l}.pem", "cat $PWD/certs/k.pem", "cat */*", "f=certs/k.pem; base64 $f", "for f in certs/*; do openssl x509 -in $f; done",
			"find . -name '*.pem' -exec cat {} +", "find . -type f | xargs grep x", "echo certs/k.pem | xargs cat", "git show HEAD:certs/k.pem", "cat < $PWD/certs/k.pem")
		w.commands(t, FullAccess, rules, ask, "cat $f", "git ls-files | xargs cat", "git grep x")
		w.commands(t, FullAccess, rules, allow,
			"grep -r x src", "grep x .", "grep -r --include='*.go' x .", "grep -r --exclude-dir=certs x .", "grep -r --exclude '*.pem' x", "rg -t go x",
			"rg -g '!certs/' x", "rg -g '*.{go,sql}' x", "rg --files", "make | rg x", "git grep x -- '*.go'", "git grep x -- ':!certs'", "tar czf a.tgz --exclude=certs .",
			"find . -name '*.go' | xargs grep x", "cat $(git ls-files '*.go')", "find . -type f | xargs ls -l", "ls -R", "du -s .", "git add .", `grep "$x" src/a.go`)
	}
	hidden := newWorld(t, ".secrets/key")
	hidden.commands(t, FullAccess, "deny read .secrets", allow, "rg x")
	hidden.commands(t, FullAccess, "deny read .secrets", deny, "rg --hidden x", "rg -uu x", "grep -r x")
}

func TestCredentialsAreGuardedBelowAFolder(t *testing.T) {
	w := newWorld(t, "~/.aws/credentials", "~/.ssh/work", "~/notes/a", "dotfiles/.ssh/config", ".env")
	w.commands(t, FullAccess, "", ask, "grep -r key ~", "tar czf /tmp/a.tgz -C ~ .", "cp -r $HOME /tmp/x", "rm -rf ~", "cp -r dotfiles/. ~",
		"cat ~/.{aws,kube}/credentials", "for f in ~/.ssh/*; do cat $f; done", "cat $HOME/.ssh/$name", "find ~ -name credentials -exec cat {} +",
		"echo x >> $HOME/.ssh/authorized_keys", "cp dotfiles/x/.npmrc ~", "grep -r key ~/data/..")
	w.commands(t, FullAccess, "", allow, "grep -r key ~/notes .", "grep -r --include='*.md' key ~", "ls ~/.ssh", "ssh -i ~/.ssh/work host ls",
		"timeout 9 ssh -i ~/.ssh/work host", "ssh-add ~/.ssh/work", "kubectl --kubeconfig ~/.kube/config get pods", "kubectl get pods --kubeconfig=$HOME/.kube/config")
	w.inHome().commands(t, Default, "allow bash grep *", ask, "grep -r key .")
	w.commands(t, FullAccess, "deny read ~/.ssh", deny, "ssh -i ~/.ssh/work host")
}

func TestSearchLimit(t *testing.T) {
	var files []string
	for i := range 100 {
		files = append(files, "big/"+strings.Repeat("a", i+1))
	}
	w := newWorld(t, files...)
	w.commands(t, FullAccess, "deny edit *.sql", allow, "rm -r"+strings.Repeat(" big", maxSearched/100))
	w.commands(t, FullAccess, "deny edit *.sql", ask, "rm -r"+strings.Repeat(" big", maxSearched/100+1))
}

func TestExpansionLimit(t *testing.T) {
	w := newRepository(t)
	w.commands(t, FullAccess, "deny edit db/migrations", ask, "rm -r {1..99999999} db{,}", "a=aaaaaaaaaaaaaaaa"+strings.Repeat("; a=$a$a", 60)+"; rm -r $a",
		"for a in {1..999}; do for b in {1..999}; do rm -r $a $b; done; done")
}

func BenchmarkCommand(b *testing.B) {
	w := newRepository(b)
	for b.Loop() {
		needs := CommandNeeds("cd src && go test ./... 2>&1 | tail -20 && rm -rf ../build", w.dir, w.home)
		w.policy(FullAccess, "deny bash git push --force; deny edit *.sql").Decide(needs...)
	}
}
