vim.bo.commentstring = '; %s'
vim.bo.comments = ':;,://'
vim.b.undo_ftplugin = 'setlocal commentstring< comments<'

local buf = vim.api.nvim_get_current_buf()
require('warpsmith.highlight').start(buf, 'amdgpu')
require('warpsmith.server').attach(buf)
