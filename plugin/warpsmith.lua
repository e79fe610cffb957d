-- Plugin managers put the repository's root on 'runtimepath'; the Neovim plugin itself is in editors/neovim.
local root = vim.fn.fnamemodify(debug.getinfo(1, 'S').source:sub(2), ':p:h:h')
vim.opt.runtimepath:prepend(root .. '/editors/neovim')
dofile(root .. '/editors/neovim/plugin/warpsmith.lua')
