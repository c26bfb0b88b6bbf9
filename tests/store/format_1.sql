BEGIN TRANSACTION;
CREATE TABLE conversations (
            id TEXT PRIMARY KEY, revision INTEGER NOT NULL, updated REAL NOT NULL, title TEXT NOT NULL,
            folder TEXT NOT NULL, notebook TEXT NOT NULL, path TEXT NOT NULL, jupyter_session TEXT NOT NULL
        );
INSERT INTO "conversations" VALUES('e7789a31ea',4,1.79875068695045185092e+09,'Add up.','/folder','notebook-id','a.ipynb','session-1');
CREATE TABLE items (
            conversation TEXT NOT NULL, list TEXT NOT NULL, position INTEGER NOT NULL, key TEXT, body TEXT NOT NULL,
            PRIMARY KEY (conversation, list, position)
        );
INSERT INTO "items" VALUES('e7789a31ea','messages',0,NULL,'{"role": "user", "text": "Add up.", "note": "The user ran:\n```python\nimport pandas as pd; df = pd.DataFrame({''a'': [1, 2]})\n```\n\nVariables:\n- df: pandas DataFrame, 2 rows. Columns: ''a'' (int64)\n- pd: module pandas", "images": [], "calls": [], "call_id": "", "failed": false, "origin": "", "native": {}}');
INSERT INTO "items" VALUES('e7789a31ea','entries',0,NULL,'{"kind": "request", "text": "Add up.", "status": "", "details": {"ask": false, "images": []}, "id": "8de3f27f-4324-4420-8b71-b1c1b986bb82"}');
INSERT INTO "items" VALUES('e7789a31ea','entries',1,NULL,'{"kind": "note", "text": "scripted answers. Your requests, code, column names and outputs go to 127.0.0.1:34919.", "status": "", "details": {}, "id": "d91cf394-6a1d-4ffe-95e7-a741eb79ef25"}');
INSERT INTO "items" VALUES('e7789a31ea','state',2,NULL,'false');
INSERT INTO "items" VALUES('e7789a31ea','state',4,NULL,'null');
INSERT INTO "items" VALUES('e7789a31ea','messages',1,NULL,'{"role": "assistant", "text": "", "note": "", "images": [], "calls": [{"id": "call_0", "name": "update_plan", "arguments": "{\"steps\": [{\"title\": \"Add\", \"status\": \"done\"}]}"}, {"id": "call_1", "name": "run_cell", "arguments": "{\"code\": \"int(df[''a''].sum())\"}"}], "call_id": "", "failed": false, "origin": "scripted", "native": {}}');
INSERT INTO "items" VALUES('e7789a31ea','messages',2,NULL,'{"role": "tool", "text": "Plan noted.", "note": "", "images": [], "calls": [], "call_id": "call_0", "failed": false, "origin": "", "native": {}}');
INSERT INTO "items" VALUES('e7789a31ea','entries',2,NULL,'{"kind": "plan", "text": "", "status": "", "details": {"steps": [{"title": "Add", "status": "done"}]}, "id": "9e515c5e-742e-4a88-8aaf-1a6b785a666b"}');
INSERT INTO "items" VALUES('e7789a31ea','state',1,NULL,'{"steps": [{"title": "Add", "status": "done"}]}');
INSERT INTO "items" VALUES('e7789a31ea','messages',3,NULL,'{"role": "tool", "text": "3", "note": "", "images": [], "calls": [], "call_id": "call_1", "failed": false, "origin": "", "native": {}}');
INSERT INTO "items" VALUES('e7789a31ea','entries',3,NULL,'{"kind": "step", "text": "int(df[''a''].sum())", "status": "ok", "details": {"output": "3", "error": "", "aftermath": "", "count": null, "outputs": [{"output_type": "execute_result", "data": {"text/plain": "3"}, "metadata": {}, "execution_count": 1}]}, "id": "46dfd299-b603-4499-8fc4-e14071287071"}');
INSERT INTO "items" VALUES('e7789a31ea','state',0,NULL,'{"pd": {"summary": "module pandas", "columns": []}, "df": {"summary": "pandas DataFrame, 2 rows", "columns": [["''a''", "int64"]]}}');
INSERT INTO "items" VALUES('e7789a31ea','messages',4,NULL,'{"role": "assistant", "text": "It is 3.", "note": "", "images": [], "calls": [], "call_id": "", "failed": false, "origin": "scripted", "native": {}}');
INSERT INTO "items" VALUES('e7789a31ea','entries',4,NULL,'{"kind": "answer", "text": "It is 3.", "status": "", "details": {}, "id": "3e964a03-c912-4c8e-b327-f93cf3423246"}');
INSERT INTO "items" VALUES('e7789a31ea','entries',5,NULL,'{"kind": "end", "text": "", "status": "answered", "details": {"rounds": 2, "usage": {"input_tokens": 200, "cached_tokens": 0, "output_tokens": 40, "cost": null, "estimated": false}}, "id": "54f30d73-ef18-48f5-9e7a-ac87bf52f910"}');
INSERT INTO "items" VALUES('e7789a31ea','state',3,NULL,'""');
CREATE INDEX conversations_by_notebook ON conversations (notebook, updated);
CREATE INDEX conversations_by_session ON conversations (jupyter_session, updated);
CREATE INDEX items_by_key ON items (key) WHERE key IS NOT NULL;
COMMIT;
PRAGMA user_version = 1;
