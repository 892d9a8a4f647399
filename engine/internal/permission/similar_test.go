package permission

import "testing"

func TestOptionsInAnotherSpellingDoNotSlipPastADenial(t *testing.T) {
	w := newWorld(t)
	for pattern, e := range map[string]struct{ same, similar, different []string }{
		"rm -rf *": {
			same: []string{
				"rm -fr x", "rm -Rf x", "rm -r -f x", "rm x -vfR", "rm --recursive --force x", "rm --rec --f x", "rm -f -R -- x", "/bin/RM -fR x",
				"sudo rm -fR x", "ls | xargs rm -f -r", "rm -{r,f} x", "o=-fR; rm x $o",
			},
			similar:   []string{"rm $x", "rm -RF x", "rm -r --FORCE x"},
			different: []string{"rm -f x", "rm -R x", "rm -f -- -r", "grep -rf x", "find . -name x -delete"},
		},
		"rm -rf /":        {same: []string{"rm -fr /", "rm -rf a //", "rm -rf --no-preserve-root /."}, different: []string{"rm -rf /tmp/x"}},
		"rm --recursive*": {same: []string{"rm -R x"}, different: []string{"rm x"}},
		"git push --force*": {
			same: []string{
				"git push origin main --force", "git push -f", "git push -uf origin", "git -C x push origin -f", "git --no-pager -c a=b push --force-with-lease=a",
				"git push origin +main", "f=-f; git push origin $f",
			},
			different: []string{"git push origin main", "git push --follow-tags", "git push -o f", "git fetch -f", "git push origin $(git branch --show-current)"},
		},
		"git push -f":             {same: []string{"git push origin --force"}, different: []string{"git push -u origin f"}},
		"git push *--force*":      {same: []string{"git push origin -f"}, different: []string{"git push origin"}},
		"git push origin main":    {same: []string{"git push -u origin main"}, different: []string{"git push origin other"}},
		"git reset --hard":        {same: []string{"git reset HEAD~1 --hard", "git reset -q --har"}, different: []string{"git reset --soft HEAD~1"}},
		"git clean -fd":           {same: []string{"git clean -xdf", "git clean --force -d"}, different: []string{"git clean -nd"}},
		"git branch -D":           {same: []string{"git branch --delete --force a", "git branch -fd a"}, different: []string{"git branch -d a"}},
		"git commit --no-verify":  {same: []string{"git commit -anm a"}, different: []string{"git commit -m -n", "git commit -mnew"}},
		"chmod -R 777":            {same: []string{"chmod 777 --recursive x", "chmod -vR 777 x"}, different: []string{"chmod -R 755 x", "chmod -r x"}},
		"curl -X POST":            {same: []string{"curl a --request=post", "curl -sXPOST a"}, different: []string{"curl -X GET a"}},
		"kubectl delete":          {same: []string{"kubectl -n a delete pod b"}, different: []string{"kubectl -n delete get pods"}},
		"terraform destroy":       {same: []string{"terraform -chdir=a destroy"}},
		"npm install -g":          {similar: []string{"npm install a --global", "npm --global install a"}, different: []string{"npm install a"}},
		"npm publish":             {similar: []string{"npm --access public publish"}, different: []string{"npm run publish"}},
		"kill -9":                 {same: []string{"kill -KILL 1", "kill -s 9 1"}, different: []string{"kill -19 1", "kill 9"}},
		"git checkout -- *":       {same: []string{"git checkout HEAD -- a"}, different: []string{"git checkout main", "git checkout -b a"}},
		"docker rm -f":            {similar: []string{"docker rm a --force"}, different: []string{"docker rm a"}},
		"docker run --privileged": {same: []string{"docker run --rm --privileged a"}, different: []string{"docker run -p 80:80 a"}},
		"deploy live --wipe":      {similar: []string{"deploy --WIPE live", "deploy -e a live --wip"}, different: []string{"deploy test --wipe", "deploy live"}},
		"sudo rm -rf *":           {similar: []string{"sudo rm -R --force x"}, different: []string{"sudo rm x"}},
	} {
		w.commands(t, FullAccess, "deny bash "+pattern, deny, e.same...)
		w.commands(t, FullAccess, "deny bash "+pattern, ask, e.similar...)
		w.commands(t, FullAccess, "deny bash "+pattern, allow, e.different...)
	}
	w.check(t, example{FullAccess, "deny bash Remove-Item -Recurse *", "pwsh ri x -rec", ask})
}
