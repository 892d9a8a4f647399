// Package keeper finds and ends families of Unix processes, and is the keeper process, which does so for an owner that
// was killed.
//
// The owner holds one end of a socket and reports each family over it. It also passes its ends of each child's pipes.
// The keeper never reads or writes them, but while it holds them the owner's death shows the child neither an end of
// input nor a broken pipe. So the tree stands still until the keeper has seen who is in it.
//
// Go initialises a package as soon as its imports are done. This one imports next to nothing, so the keeper process
// stops here before the rest of the program has touched any memory. Keep it so.
package keeper
