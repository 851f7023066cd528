const { load } = require('weftnn');
const { runEveryWay } = require('./face-case.js');

runEveryWay(load, process.argv[2]).then((outcome) => console.log(JSON.stringify(outcome)));
