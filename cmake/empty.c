typedef int warpsmith_empty;
