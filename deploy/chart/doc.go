// Package chart is the Helm chart. Its only Go code is tests, which render it and hold it to the program. They skip
// without helm, and may import any of our packages.
package chart
