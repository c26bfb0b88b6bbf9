BEGIN TRANSACTION;
CREATE TABLE conversations (
            id TEXT PRIMARY KEY, revision INTEGER NOT NULL, updated REAL NOT NULL, title TEXT NOT NULL,
            name TEXT NOT NULL, folder TEXT NOT NULL, notebook TEXT NOT NULL, path TEXT NOT NULL,
            jupyter_session TEXT NOT NULL
        );
INSERT INTO "conversations" VALUES('f3b7ac9889',4,1.79875187294064116478e+09,'Add up.','','/folder','notebook-id','a.ipynb','session-1');
CREATE TABLE items (
            conversation TEXT NOT NULL, list TEXT NOT NULL, position INTEGER NOT NULL, key TEXT, body TEXT NOT NULL,
            PRIMARY KEY (conversation, list, position)
        );
INSERT INTO "items" VALUES('f3b7ac9889','messages',0,NULL,'{"role": "user", "text": "Add up.", "note": "<data>\nThe user ran:\n```python\nimport pandas as pd; df = pd.DataFrame({''a'': [1, 2]})\n```\n\nVariables:\n- df: pandas DataFrame, 2 rows. Columns: ''a'' (int64)\n- pd: module pandas\n</data>", "images": [], "calls": [], "call_id": "", "failed": false, "is_data": false, "origin": "", "native": {}}');
INSERT INTO "items" VALUES('f3b7ac9889','entries',0,NULL,'{"kind": "request", "text": "Add up.", "status": "", "details": {"ask": false, "images": []}, "id": "f8829831-b2b5-43e3-aee2-1f06006719d5"}');
INSERT INTO "items" VALUES('f3b7ac9889','entries',1,NULL,'{"kind": "note", "text": "scripted answers. Your requests, code, column names and outputs go to 127.0.0.1:38037.", "status": "", "details": {}, "id": "8380aca8-29ad-4c02-8052-fcc96e6bd43b"}');
INSERT INTO "items" VALUES('f3b7ac9889','entries',2,NULL,'{"kind": "cell", "text": "import pandas as pd; df = pd.DataFrame({''a'': [1, 2]})", "status": "", "details": {}, "id": "004aa069-69e5-4c21-9a87-ab553151cb04"}');
INSERT INTO "items" VALUES('f3b7ac9889','state',2,NULL,'false');
INSERT INTO "items" VALUES('f3b7ac9889','state',4,NULL,'null');
INSERT INTO "items" VALUES('f3b7ac9889','state',5,NULL,'true');
INSERT INTO "items" VALUES('f3b7ac9889','messages',1,NULL,'{"role": "assistant", "text": "", "note": "", "images": [], "calls": [{"id": "call_0", "name": "update_plan", "arguments": "{\"steps\": [{\"title\": \"Add\", \"status\": \"done\"}]}"}, {"id": "call_1", "name": "run_cell", "arguments": "{\"code\": \"int(df[''a''].sum())\"}"}], "call_id": "", "failed": false, "is_data": false, "origin": "scripted", "native": {}}');
INSERT INTO "items" VALUES('f3b7ac9889','messages',2,NULL,'{"role": "tool", "text": "Plan noted.", "note": "", "images": [], "calls": [], "call_id": "call_0", "failed": false, "is_data": false, "origin": "", "native": {}}');
INSERT INTO "items" VALUES('f3b7ac9889','entries',3,NULL,'{"kind": "plan", "text": "", "status": "", "details": {"steps": [{"title": "Add", "status": "done"}]}, "id": "673a92e1-14d5-469e-b2d7-972974366b24"}');
INSERT INTO "items" VALUES('f3b7ac9889','state',1,NULL,'{"steps": [{"title": "Add", "status": "done"}]}');
INSERT INTO "items" VALUES('f3b7ac9889','messages',3,NULL,'{"role": "tool", "text": "3", "note": "", "images": [], "calls": [], "call_id": "call_1", "failed": false, "is_data": true, "origin": "", "native": {}}');
INSERT INTO "items" VALUES('f3b7ac9889','entries',4,NULL,'{"kind": "step", "text": "int(df[''a''].sum())", "status": "ok", "details": {"output": "3", "error": "", "aftermath": "", "changes": [], "count": null, "outputs": [{"output_type": "execute_result", "data": {"text/plain": "3"}, "metadata": {}, "execution_count": 1}]}, "id": "bfdee499-6ddc-4457-8858-c8d0cd95303d"}');
INSERT INTO "items" VALUES('f3b7ac9889','state',0,NULL,'{"pd": {"summary": "module pandas", "columns": [], "has_value_labels": false}, "df": {"summary": "pandas DataFrame, 2 rows", "columns": [["''a''", "int64"]], "has_value_labels": false}}');
INSERT INTO "items" VALUES('f3b7ac9889','messages',4,NULL,'{"role": "assistant", "text": "It is 3.", "note": "", "images": [], "calls": [], "call_id": "", "failed": false, "is_data": false, "origin": "scripted", "native": {}}');
INSERT INTO "items" VALUES('f3b7ac9889','entries',5,NULL,'{"kind": "answer", "text": "It is 3.", "status": "", "details": {"figures": [{"figure": "3", "start": 6, "end": 7, "is_backed": true, "cell": "bfdee499-6ddc-4457-8858-c8d0cd95303d", "printed": "3"}]}, "id": "8817c944-7e78-4977-b09a-de92d3d55492"}');
INSERT INTO "items" VALUES('f3b7ac9889','entries',6,NULL,'{"kind": "end", "text": "", "status": "answered", "details": {"rounds": 2, "usage": {"input_tokens": 200, "cached_tokens": 0, "output_tokens": 40, "cost": null, "estimated": false}}, "id": "3b23c6ac-9701-400d-8b8a-d419f0bfd106"}');
INSERT INTO "items" VALUES('f3b7ac9889','state',3,NULL,'""');
CREATE INDEX conversations_by_notebook ON conversations (notebook, updated);
CREATE INDEX conversations_by_session ON conversations (jupyter_session, updated);
CREATE INDEX items_by_key ON items (key) WHERE key IS NOT NULL;
COMMIT;
PRAGMA user_version = 1;
