// Package naming turns other people's text into DNS labels, and expands patterns. It imports nothing of ours.
//
// What it returns becomes the names of Applications and namespaces, so a result may never change.
package naming
