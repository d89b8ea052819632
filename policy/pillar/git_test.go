package pillar

import "testing"

func TestGitRemotesAreEachAPillar(t *testing.T) {
	const opts = "ext_pillar: [{git: [{'master /a': [name: a]}, {'master /b': [name: b]}, {'__env__ /c': [name: c]}]}]"
	tree := files{
		"/git_pillar:a/base/top.sls": "base: {'*': [a]}", "/git_pillar:a/base/a.sls": "{include: [lent], n: a}",
		"/git_pillar:b/base/top.sls": "base: {'*': [b]}", "/git_pillar:b/base/b.sls": "n: b", "/git_pillar:b/base/lent.sls": "lent: true",
		"/git_pillar:c/fix%2Fit/top.sls": "{{ saltenv }}: {'*': [c]}", "/git_pillar:c/fix%2Fit/c.sls": "n: c",
	}
	check(t, compilerOf(t, opts, tree), web1(), "{lent: true, n: b}")
	check(t, compilerOf(t, opts, tree), Request{ID: "web1", Pillarenv: "fix/it"}, "n: c")
	check(t, compilerOf(t, opts, tree), Request{ID: "web1", Pillarenv: "../git_pillar:a/base"}, "{}")
	checkFails(t, compilerOf(t, opts+"\ngit_pillar_includes: false", tree).Compile(t.Context(), web1()), "Specified SLS 'lent'")
	checkFails(t, compilerOf(t, opts, nil).Compile(t.Context(), web1()), "git_pillar:a has not been fetched")
}
